"""What a page declares, and the state that it holds: settings, the user's data and a run."""

import logging
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import param

from inlier_explorer.catalog import PAGES
from inlier_explorer.player.ledger import Ledger, Use
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.own import Choices, moved, names_of, on_offer
from inlier_explorer.player.review import SUBJECT, Refitter
from inlier_explorer.player.settings import OWN, PINNED, Column, Settings
from inlier_explorer.player.uploads import Loaded, Received, Upload
from inlier_explorer.protocol.events import Comparison, Event, Tap, Updates, View
from inlier_explorer.runs.cache import RUNS
from inlier_explorer.runs.own_code import send_whole
from inlier_explorer.runs.run import Job, Run

_LOG = logging.getLogger(__name__)
Download = Callable[[Outcome], tuple[str, str | bytes]]  # gives a file's name and content


class Page(param.Parameterized):
    """All of an `Explorer` but its display."""

    route: ClassVar[str]
    settings_type: ClassVar[type[Settings]]
    plot_names: ClassVar[Sequence[str]]  # of every plot that any of its scenes has
    upload: ClassVar[Upload | None] = None
    # By label in the Save menu. A label's later lines are in small type.
    downloads: ClassVar[Mapping[str, Download]] = {}
    model_of: ClassVar[Any] = None  # a static method from an `Outcome` to its model, if it has one
    refits_model: ClassVar[bool] = False  # if so, `fitted` is filled only while it is watched
    replays_scrub: ClassVar[bool] = False  # if so, a replay holds the slider's `detail`
    refit: ClassVar[Any] = None  # a static `review.Refit`, if its run yields `Flags`
    work_out: ClassVar[Any] = None  # a static `arithmetic.WorkOut`, if its frames have `Working`

    controls = param.Boolean(True, constant=True, doc="Whether to show the menus and controls.")
    plots = param.List(None, item_type=str, constant=True, doc="The plots to show; None is all.")
    fitted = param.Parameter(constant=True, doc="The fitted model; None while a run is under way.")
    error = param.String(
        constant=True,
        doc="Why there is no result: the run failed or was stopped, or a watcher raised.",
    )

    def __init__(self, code: Mapping[str, Any] | None = None, **arguments: Any) -> None:
        """`code` holds the user's Python objects. Each has an `OwnCode` setting, switched on."""
        settings = {f"own_{name}": True for name in code or ()}
        settings |= {name: arguments.pop(name) for name in [*arguments] if name not in self.param}
        for name, value in settings.items():
            self.settings_type.check(name, value)
        super().__init__(**arguments)
        if self.plots is not None and not (self.plots and {*self.plots} <= {*self.plot_names}):
            raise ValueError(f"plots is {self.plots}; choose from {', '.join(self.plot_names)}.")
        self.settings = self.settings_type(**settings)
        self.settings.code = dict(code or {})
        send_whole(self.settings.code.values())
        self.loaded: Sequence[Loaded] = ()
        self.received = Received(None)
        self._given = settings
        self._token, self._own_token = uuid.uuid4().hex, ""
        self.choices = Choices()
        self._shown: dict[str, Any] | None = None  # the values while the user's data is shown
        self.ledger = Ledger()
        self.failure = ""  # in the Python code around the page, until the browser has been told
        self._refitter = Refitter(type(self).refit)
        self._outcome: Outcome | None = None
        self.settings.on_change(self._on_settings_set)

    @property
    def title(self) -> str:
        return PAGES[self.route].title if self.route in PAGES else type(self).__name__

    # What a page overrides.

    @staticmethod
    def run(settings: Any, own: Any, /) -> Iterator[Event]:
        """A pure function of the settings and the user's data. It runs in a worker process.

        A ValueError or a UserWarning from it is shown to the user.
        """
        raise NotImplementedError

    @staticmethod
    def is_heavy(settings: Any, own: Any, /) -> bool:
        """Whether a run takes many seconds, and should keep out of the way of quick ones."""
        return False

    @staticmethod
    def receive(values: Sequence[Any], /) -> Received:
        """Make the user's data from all that is loaded. A ValueError refuses the change."""
        return Received(values)

    @staticmethod
    def tap(outcome: Outcome, tap: Tap, /) -> Mapping[str, Any]:
        """Answer a click, in a thread: with {"settings": changes}, or with a {"point": number}
        for `detail` to draw, which links then carry, or with {"scrub": number} to set the slider.
        """
        return {}

    @staticmethod
    def detail(outcome: Outcome, view: View, /) -> Updates:
        """Updates that are too large to stream for every frame. Called in a thread."""
        return {}

    @staticmethod
    def compare(present: Outcome, pinned: Outcome, zoom: Sequence[float] | None, /) -> Comparison:
        """For a page with a `Pinned` setting. Called in a thread, and again for each zoom."""
        return Comparison("")

    @classmethod
    def compared_in(cls, present: Outcome, pinned: Outcome, view: View, /) -> Updates:
        """The comparison's share of `detail`."""
        return cls.compare(present, pinned, view.zoom).updates if view.zoom else {}

    # The user's data.

    @property
    def own(self) -> Any:
        return self.received.own

    def load(self, loaded: Sequence[Loaded], **settings: Any) -> None:
        """Hold exactly these. The page switches to them if they are enough for a run."""
        self.adopt(loaded, self.combine(loaded), told={**self._given, **settings})

    def combine(self, loaded: Sequence[Loaded]) -> Received:
        """The slow half of `load`, which changes nothing."""
        if self.upload is None or len(loaded) < self.upload.fewest:
            return Received(None)
        return self.receive([each.value for each in loaded])

    def adopt(
        self,
        loaded: Sequence[Loaded],
        received: Received,
        *,
        told: Mapping[str, Any] | None = None,
        earlier: Mapping[str, Any] | None = None,
        is_reread: bool = False,
    ) -> None:
        """New data start from the default model, whatever an example had. Data that are added to
        keep what the user chose for them. `earlier` are the choices of the last visit with these
        files, and `told` are settings that hold in any case.
        """
        choices = self.choices
        if is_reread or set(loaded) & set(self.loaded):
            places = names_of(self.loaded), names_of(loaded)
            choices.chosen = moved(self.settings, choices.chosen, *places)
        else:
            is_alike = [each.heading for each in loaded] == [each.heading for each in self.loaded]
            kept = self.settings.columns_in_use if is_alike and earlier is None else ()
            self.choices = choices = Choices(
                {}, {n: v for n, v in choices.chosen.items() if n in kept}
            )
        self.loaded, self.received, self._own_token = loaded, received, uuid.uuid4().hex
        if received.own is None:
            if self.settings.source == OWN:
                self.settings.param.update(self.settings_type().values())
            return
        choices.suggested = self._suggested(received)
        if earlier is not None:
            choices.recall(earlier)
        choices.follow(told or {})
        self._shown = {**self._own_settings(), **(told or {})}
        self.settings.param.update(self._shown)

    def _suggested(self, received: Received) -> dict[str, Any]:
        """What the first group says of the data, such as a video's size, stays as it is."""
        settings, fresh = self.settings, self.settings_type(source=OWN)
        given = {n: v for n, v in self._given.items() if not isinstance(settings.param[n], Column)}
        kept = {*fresh.hidden(), *settings.groups[0].names}
        usual = settings.values() | {
            n: v for n, v in (fresh.values() | given).items() if n not in kept
        }
        return {**usual, "source": OWN, **settings.unspoiled, **received.settings}

    def _own_settings(self) -> dict[str, Any]:
        return {**self.choices.suggested, **self.standing(self.choices.chosen)}

    def standing(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the user's choices that the loaded files allow."""
        return on_offer(self.settings, chosen, self.received.choices)

    def _on_settings_set(self, *events: Any) -> None:
        """The user's data gets back the settings that it had, whatever was tried in between."""
        before, values = self._shown, self.settings.values()
        self._shown = values if values.get("source") == OWN and self.own is not None else None
        if self._shown is not None and before is not None:
            self.choices.follow({n: v for n, v in values.items() if v != before[n]})
        elif self._shown is not None:
            just_set = {event.name: event.new for event in events}
            self.choices.follow(just_set)
            self._shown = {**self._own_settings(), **just_set}
            self.settings.param.update(self._shown)
        if self._outcome and self._outcome.run.key != self._key(self.settings.values()):
            self.publish(None)

    # Runs.

    @property
    def model(self) -> Any:
        """The model under the present settings and verdicts. It waits for the fit to end."""
        if (model_of := type(self).model_of) is None:
            raise AttributeError(f"{type(self).__name__} has no model.")
        outcome = self.outcome()
        if self.fitted is None:
            if self.ledger:
                outcome.awaited(SUBJECT)
            self.publish(model_of(self.reviewed()))
        return self.fitted

    def publish(self, model: Any, error: str = "") -> None:
        """Set `fitted` and `error`. What their watchers raise is the page's `failure`."""
        news = {"fitted": model} if model is not self.fitted else {}
        try:
            with param.edit_constant(self):
                self.param.update(**news, error=error)
        except Exception as raised:
            _LOG.exception("A callback on an explorer's result failed")
            cause = f"{type(raised).__name__}: {raised}"
            self.failure = f"A callback on the fitted model failed with {cause}"
            if not error:
                self.publish(model, self.failure)

    def outcome(self) -> Outcome:
        """The run of the present settings, started or taken from the cache if need be."""
        values = self.settings.values()
        if self._outcome is None or self._outcome.run.key != self._key(values):
            self.release()
            self._outcome = self.start(values)
        return self._outcome

    def reviewed(self) -> Outcome:
        """`outcome`, with the refit for the user's verdicts as soon as its flags are known."""
        first = self.outcome()
        return self._refitter.of(first, self.ledger, self.is_heavy(first.settings, first.own))

    def verdicts_in_use(self) -> Use:
        return self._refitter.use(self.outcome(), self.ledger)

    def judge(self, ledger: Ledger) -> None:
        """It takes the place of all the verdicts that the page knew."""
        before = self._outcome and self.verdicts_in_use().verdicts
        self.ledger = ledger
        if self._outcome and self.verdicts_in_use().verdicts != before:
            self.publish(None)

    def start(self, values: Mapping[str, Any], function: Any = None, name: str = "") -> Outcome:
        """A run of any settings. The caller must give it back with `RUNS.release`.

        A `function` takes the place of `run`, and needs a `name` that tells it from all others.
        """
        values = _unpinned(values)
        settings = self.settings_type(**values)
        settings.code = self.settings.code
        own = self.own if values.get("source") == OWN else None
        is_heavy, function = self.is_heavy(settings, own), function or type(self).run
        job = Job(function, self.settings_type, values, own, is_heavy, settings.code)
        return Outcome(settings, own, RUNS.acquire(self._key(values) + name, job))

    def stop(self) -> Run:
        """Keep what the run has so far, and wait for no more."""
        outcome = self.outcome()
        if not outcome.run.ended:
            self._outcome = Outcome(outcome.settings, outcome.own, outcome.run.stopped_copy())
            RUNS.release(outcome.run)
        return self.outcome().run

    def release(self) -> None:
        outcome, self._outcome = self._outcome, None
        self._refitter.release()
        if outcome is not None:
            RUNS.release(outcome.run)

    def _key(self, values: Mapping[str, Any]) -> str:
        token = self._own_token if values.get("source") == OWN else ""
        # A notebook may change the code behind a name, so its pages share no runs.
        is_users = type(self).__module__ == "__main__" or self.settings.code
        code = self._token if is_users else type(self)
        return repr((code, _unpinned(values), token))

    def __del__(self) -> None:
        if getattr(self, "_outcome", None) is not None:
            self.release()


def _unpinned(values: Mapping[str, Any]) -> dict[str, Any]:
    """A run is the same whatever it is compared with."""
    return {name: value for name, value in values.items() if name != PINNED}
