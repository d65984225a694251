"""What one browser tab asks of its page, and what it is told."""

import asyncio
import base64
import contextvars
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qsl

from inlier_data.downloads import guard_note
from inlier_explorer.catalog import PAGES
from inlier_explorer.lessons.answers import answers_file
from inlier_explorer.lessons.format import MAX_LESSON_BYTES, bundled_lessons
from inlier_explorer.lessons.progress import FROM_FILE
from inlier_explorer.player.arithmetic import MOST_STEPS, worked_out
from inlier_explorer.player.comparer import Comparer
from inlier_explorer.player.controls import as_code, describe_controls, describe_upload, spoiling
from inlier_explorer.player.feed import Feed, until
from inlier_explorer.player.guide import Guide
from inlier_explorer.player.ledger import MAX_LEDGER_BYTES, Ledger, Subject
from inlier_explorer.player.links import read_link, write_link
from inlier_explorer.player.notebook import Still
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.own import earlier_choices
from inlier_explorer.player.page import Download, Page
from inlier_explorer.player.replay import replay_file
from inlier_explorer.player.review import SUBJECT, describe_refit
from inlier_explorer.player.settings import OWN, PINNED
from inlier_explorer.player.uploads import Loaded, Transfer
from inlier_explorer.protocol.encoding import encode, to_base64
from inlier_explorer.protocol.events import Draw, Tap, View
from inlier_explorer.runs.run import STOPPED
from inlier_explorer.tables.verdicts import Verdicts

_LOG = logging.getLogger(__name__)
MAX_OPEN_REQUESTS = 32
# Reading a large file takes many times its size in memory, so few are read at once.
_READERS = ThreadPoolExecutor(2)
# A download may wait for its run, and must not hold up other students' clicks meanwhile.
_WAITERS = ThreadPoolExecutor(64)
_CHANGED = "The run changed before the file was ready. Save it again."


class Conversation:
    """A request {"ask": name, ...} is answered by the method `_on_<name>`."""

    def __init__(
        self,
        page: Page,
        send: Callable[[Any], None],
        fills_window: Callable[[], bool],
        still: Still | None = None,
        host_is_dark: bool = False,
    ) -> None:
        self._page = page
        self._settings = page.settings
        self._send = send
        self._fills_window = fills_window
        self._still = still
        self._host_is_dark = host_is_dark
        self._comparer = Comparer(page, send)
        self._guide = Guide(page, self._comparer, self._tell)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._watcher: Any = None
        self._outcome: Outcome | None = None
        self._feed = Feed(send)
        self._feeding: asyncio.Task[None] | None = None
        self._requests: set[asyncio.Task[None]] = set()
        self._transfer: Transfer | None = None
        self._loading = asyncio.Lock()
        self._has_uploaded = False
        self._is_reloaded = False  # and waits for the files that it had

    def hear(self, request: dict[str, Any], loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._tell("Heard")
        if len(self._requests) >= MAX_OPEN_REQUESTS:
            self._tell("Reply", id=request.get("id"), error="Too many requests at once.")
            return
        task = self._spawn(self._answer(request))
        self._requests.add(task)
        task.add_done_callback(self._requests.discard)

    def close(self) -> None:
        if self._watcher is not None:
            self._settings.param.unwatch(self._watcher)
        self._watcher = self._outcome = self._transfer = None
        self._stop_feeding()
        self._guide.close()
        self._comparer.close()
        self._page.release()

    def _spawn(self, coroutine: Any) -> asyncio.Task[None]:
        # Outside Panel's context, so that it takes the document's lock for each message.
        return asyncio.create_task(coroutine, context=contextvars.Context())

    async def _answer(self, request: dict[str, Any]) -> None:
        number = request.pop("id", None)
        try:
            value = await getattr(self, f"_on_{request.pop('ask')}")(**request)
            self._tell("Reply", id=number, value=value)
        except ValueError as error:
            self._tell("Reply", id=number, error=str(error))
        except Exception as error:
            _LOG.exception("A request from the browser failed")
            self._tell("Reply", id=number, error=f"That failed with {type(error).__name__}.")

    def _tell(self, kind: str, **fields: Any) -> None:
        self._send([encode({"type": kind, **fields})])

    # Following the settings

    def _on_settings_changed(self, *_events: Any) -> None:
        if self._loop is not None:  # a notebook cell may change them from another thread
            self._loop.call_soon_threadsafe(self._follow, context=contextvars.Context())

    def _follow(self) -> None:
        if self._watcher is None:
            return
        page, settings = self._page, self._settings
        is_own = settings.values().get("source") == OWN
        self._tell(
            "State",
            values=settings.values(),
            hidden=sorted(settings.hidden()),
            choices=page.received.choices,
            preview=page.received.preview if is_own else None,
            offer=page.received.offer if is_own else None,
            loaded=[(each.name, each.summary) for each in page.loaded],
            spoiling=spoiling(settings) if is_own and page.loaded else [],
            remember=is_own
            and self._has_uploaded
            and page.choices.describe(page.route, page.loaded),
            link=write_link(settings),
            code=as_code(type(page).__name__, settings),
        )
        if (outcome := page.outcome()) is not self._outcome:
            self._tell("Begin")
            self._set_result(page.fitted)
            self._feed = Feed(self._send)
            self._show(outcome)
        self._comparer.follow(self._guide.tell)
        self._guide.tell()

    def _show(self, outcome: Outcome) -> None:
        self._stop_feeding()
        self._outcome = outcome
        self._feeding = self._spawn(self._play(outcome))

    async def _play(self, outcome: Outcome) -> None:
        run = outcome.run
        await self._feed.send(run)
        stopped = run.error == STOPPED
        self._tell("End", error="" if stopped else run.error, stopped=stopped)
        self._guide.tell()
        if run.error:
            self._set_result(self._page.fitted, run.error)
        else:
            await self._publish()

    async def _publish(self) -> None:
        page, outcome = self._page, self._page.reviewed()
        await until(outcome.answer)
        model_of = type(page).model_of
        is_wanted = not page.refits_model or page.param.watchers.get("fitted")
        model, error = page.fitted, outcome.answer.error
        if model_of and is_wanted and not error and model is None:
            try:
                model = await asyncio.to_thread(model_of, outcome)
            except Exception as raised:
                _LOG.exception("The fitted model could not be made")
                error = page.failure = f"The model failed with {type(raised).__name__}: {raised}"
        if self._is_shown(outcome) and (model is not page.fitted or error):
            self._set_result(model, error)

    def _set_result(self, model: Any, error: str = "") -> None:
        page = self._page
        page.publish(model, error)
        if page.failure:
            self._tell("Failure", text=page.failure)
            page.failure = ""

    def _is_shown(self, outcome: Outcome) -> bool:
        return self._watcher is not None and outcome is self._page.reviewed()

    def _stop_feeding(self) -> None:
        if self._feeding is not None and self._loop is not None and not self._loop.is_closed():
            self._feeding.cancel()

    def _change(self, changes: Mapping[str, Any]) -> None:
        try:
            for name, value in changes.items():
                self._settings.check(name, value)
        except ValueError:
            self._on_settings_changed()  # puts the refused control back
            raise
        self._settings.param.update(changes)

    # Requests: the page and its run

    async def _on_open(self, query: str, lesson: str = "") -> dict[str, Any]:
        """`lesson` is the text of the lesson file that this tab had before a reload."""
        page, whole_window = self._page, self._fills_window()
        notices = self._open_link(query, lesson) if whole_window else []
        self._watcher = self._watcher or self._settings.on_change(self._on_settings_changed)
        self._tell(
            "Page",
            route=page.route,
            title=page.title,
            whole_window=whole_window,
            host_is_dark=self._host_is_dark,
            has_controls=page.controls,
            plots=page.plots,
            still=self._still and self._still.name,
            pages={route: entry.label for route, entry in PAGES.items()},
            groups=describe_controls(page.settings_type, page.upload),
            presets=list(self._settings.presets),
            downloads=list(page.downloads),
            lessons={name: each.title for name, each in bundled_lessons(page.route).items()},
            max_lesson_bytes=MAX_LESSON_BYTES,
            has_review=type(page).refit is not None,
            max_ledger_bytes=MAX_LEDGER_BYTES,
            ledger=page.ledger.stored,
        )
        self._outcome = None
        self._comparer.close()
        self._follow()
        return {"notices": notices}

    def _open_link(self, query: str, lesson: str) -> list[str]:
        values, notices = read_link(self._page.settings_type, query)
        if values.get("source") == OWN and self._page.own is None:
            values, self._is_reloaded = {}, True
            work = "settings and verdicts" if type(self._page).refit else "settings"
            notices.append(
                f"A link does not carry files: upload yours again. The {work} that you gave in "
                "this browser come back with it."
            )
        if lacking := [
            name for name in sorted(self._settings.lacking_code()) if values.pop(name, 0)
        ]:
            labels = ", ".join(self._settings.param[name].label.lower() for name in lacking)
            notices.append(
                f"A link does not carry Python code. This one leaves out {labels}, so the page "
                "shows its own instead."
            )
            pinned = values.get(PINNED, {})
            values[PINNED] = {name: value for name, value in pinned.items() if name not in lacking}
        self._settings.param.update(values)
        if "lesson" in (link := dict(parse_qsl(query.removeprefix("?")))):
            try:
                self._guide.resume(link, lesson.encode())
            except ValueError as error:
                notices.append(str(error))
        return notices

    async def _on_leave(self) -> None:
        self.close()

    async def _on_ping(self) -> None:
        """The reply shows that the connection is alive."""

    async def _on_set(self, changes: dict[str, Any]) -> None:
        self._change({**self._settings.implied(changes), **changes})

    async def _on_preset(self, name: str) -> None:
        preset = self._settings.presets[name]
        switches = [
            one for one in self._settings.code_switches() if one.removeprefix("own_") not in preset
        ]
        kept = {one: getattr(self._settings, one) for one in switches}
        self._change({**self._page.settings_type().values(), **kept, **preset})

    async def _on_stop(self) -> None:
        self._follow()
        self._page.stop()
        self._show(self._page.outcome())
        self._comparer.follow(self._guide.tell)

    async def _on_again(self) -> None:
        self._page.release()
        self._follow()

    async def _on_tap(self, **tap: Any) -> Any:
        answer: Any = await asyncio.to_thread(self._page.tap, self._page.reviewed(), Tap(**tap))
        if "settings" not in answer:
            return answer
        self._change(answer["settings"])
        return {}

    async def _on_detail(self, **view: Any) -> Any:
        seen = View(**view)
        detail = await asyncio.to_thread(self._page.detail, self._page.reviewed(), seen)
        if self._comparer.pinned is None or not seen.is_last:
            return detail
        return {**detail, **await asyncio.to_thread(self._comparer.detail, seen)}

    async def _on_arithmetic(self, point: int, first: int, last: int) -> list[Any]:
        return await worked_out(self._page, point, first, last)

    async def _on_still(self, png: str) -> None:
        if self._still is not None:
            self._still.show(png, as_code(type(self._page).__name__, self._settings))

    # Requests: the user's files

    async def _on_upload(self) -> None:
        self._transfer = Transfer(self._page.upload) if self._page.upload else None

    async def _on_piece(self, index: int, name: str, piece: str) -> None:
        transfer = self._take_transfer()
        transfer.add(index, name, piece)
        self._transfer = transfer

    async def _on_uploaded(self, remembered: list[Any]) -> dict[str, Any]:
        """`remembered` is what the user has chosen for earlier uploads."""
        page, transfer = self._page, self._take_transfer()
        upload = transfer.upload
        async with self._loading:
            added = await asyncio.wrap_future(_READERS.submit(upload.read, transfer.files()))
            loaded, before = upload.after_adding(page.loaded, added), self._settings.values()
            earlier = earlier_choices(self._settings, page.route, loaded, remembered)
            # Only a reload brings back what spoils the data.
            if earlier and not (self._is_reloaded and len(loaded) > len(page.loaded)):
                earlier = {n: v for n, v in earlier.items() if n not in self._settings.unspoiled}
            self._has_uploaded = True
            await self._load(loaded, earlier)
        notices = [note for each in added for note in each.notes]
        if page.own is not None:
            notices += describe_upload(self._settings, before, earlier or {})
        if (lacking := upload.fewest - len(self._page.loaded)) > 0:
            notices.append(f"Got {added[-1].name}. Add {lacking} more to start.")
        return {"notices": notices}

    async def _on_unload(self, index: int) -> None:
        async with self._loading:
            await self._load([each for at, each in enumerate(self._page.loaded) if at != index])

    def _take_transfer(self) -> Transfer:
        transfer, self._transfer = self._transfer, None
        if transfer is None:
            raise ValueError("The upload was interrupted; choose the file again.")
        return transfer

    async def _load(
        self, loaded: Sequence[Loaded], earlier: Mapping[str, Any] | None = None
    ) -> None:
        received = await asyncio.wrap_future(_READERS.submit(self._page.combine, loaded))
        self._page.adopt(loaded, received, earlier=earlier)
        self._follow()

    # Requests: the review

    async def _on_ledger(self, stored: dict[str, Any]) -> None:
        self._page.judge(Ledger.from_stored(stored))

    async def _on_refit(self) -> dict[str, Any] | None:
        """None says that newer verdicts have come."""
        outcome, use = self._page.reviewed(), self._page.verdicts_in_use()
        self._comparer.follow(self._guide.tell)
        if outcome.refit is not None:
            await until(outcome.refit)
        if not self._is_shown(outcome):
            return None
        if outcome.run.ended and not outcome.run.error:
            await self._publish()
        key = outcome.refit.key if outcome.refit else ""
        return {**describe_refit(outcome), "key": key, "steps": use.steps, "notes": use.notes}

    async def _on_select(
        self, box: list[float], pixel: list[float], scrub: int | None = None
    ) -> Any:
        return await asyncio.to_thread(self._subject(scrub).select, box, pixel)

    async def _on_column(self, whom: dict[str, Any], scrub: int | None = None) -> Any:
        return await asyncio.to_thread(self._subject(scrub).column, whom)

    async def _on_read_verdicts(self, name: str, content: str) -> dict[str, Any]:
        subject = self._subject()
        verdicts = await asyncio.to_thread(Verdicts.from_json, base64.b64decode(content), name)
        notes = await asyncio.to_thread(subject.notes, verdicts)
        return {"entries": verdicts.entries, "notices": notes}

    async def _on_verdict_file(self) -> dict[str, Any]:
        subject, is_own = self._subject(), self._page.outcome().own is not None
        saved = await asyncio.to_thread(self._page.ledger.file_for, subject, is_own)
        file = _file(f"{subject.name}-verdicts.json", saved.verdicts.to_json())
        return {**file, "notices": saved.notes}

    async def _on_stored_file(self, name: str) -> dict[str, str]:
        verdicts = self._page.ledger.given_on(name)
        return _file(f"{PurePath(name).stem[:80]}-verdicts.json", verdicts.to_json())

    def _subject(self, scrub: int | None = None) -> Subject:
        """If its plot has a slider, the subject is a sequence, with a part for each position."""
        if (subject := self._page.outcome().kept(SUBJECT)) is None:
            raise ValueError("There is nothing to review until the fit has ended.")
        return subject if scrub is None else subject[scrub]

    # Requests: saving

    async def _on_download(self, label: str) -> dict[str, str]:
        return await self._save(self._page.downloads[label])

    async def _on_replay(
        self, look: str, point: int | None = None, scrub: int | None = None
    ) -> dict[str, str]:
        first, comparing = self._page.outcome(), self._comparer.task
        if comparing is not None:
            await asyncio.wait([comparing])
        if first is not self._outcome or comparing is not self._comparer.task:
            raise ValueError(_CHANGED)
        extra = [*self._comparer.messages]
        if point is not None:
            view = View(first.frame_count - 1, is_last=True, point=point)
            extra.append(encode(Draw(await asyncio.to_thread(self._page.detail, first, view))))
            if first.settings.values().get("single_updates"):
                worked = await worked_out(self._page, point, 0, MOST_STEPS)
                extra.append(encode({"type": "Worked", "steps": worked}))
        await until(first.run)
        lesson = await self._guide.for_replay()
        if first is not self._outcome:
            raise ValueError(_CHANGED)
        return await self._save(
            lambda run: replay_file(self._page, run, look, extra, lesson, scrub)
        )

    async def _save(self, make: Download) -> dict[str, Any]:
        first = self._page.outcome()
        if self._page.ledger:
            await until(first.run, keeps=SUBJECT)
        if first is not self._outcome:
            raise ValueError(_CHANGED)
        outcome = self._page.reviewed()
        making = asyncio.wrap_future(_WAITERS.submit(make, outcome))
        await asyncio.wait([making])
        if first is not self._outcome or not self._is_shown(outcome):
            making.exception()  # whatever it came to is of no use
            raise ValueError(_CHANGED)
        name, content = making.result()
        if spoiling(outcome.settings):
            name = f"{PurePath(name).stem}-spoiled{PurePath(name).suffix}"
        is_table = name.endswith((".csv", ".zip"))
        note = await asyncio.to_thread(guard_note, [content]) if is_table else ""
        return {**_file(name, content), "notices": [note] if note else []}

    # Requests: lessons

    async def _on_lesson(self, name: str = FROM_FILE, source: str = "") -> None:
        self._guide.begin(name, source.encode())

    async def _on_lesson_step(self, step: int | None) -> None:
        if step is None:
            self._guide.close()
        else:
            self._guide.go_to(step)

    async def _on_predict(self, option: int) -> None:
        self._guide.progress.predict(option)
        self._guide.tell()

    async def _on_lesson_answers(self, student: str) -> dict[str, str]:
        return _file(*answers_file(self._guide.progress, student))

    async def _on_lesson_file(self) -> dict[str, str]:
        return _file("lesson.toml", self._guide.progress.lesson.source)


def _file(name: str, content: str | bytes) -> dict[str, str]:
    data = content.encode() if isinstance(content, str) else content
    return {"name": name, "content": to_base64(data)}
