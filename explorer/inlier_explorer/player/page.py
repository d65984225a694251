"""What a page declares, and the state that it holds: settings, the user's data and a run."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import param

from inlier_explorer.experiments.verdicts import Verdicts
from inlier_explorer.player.events import Comparison, Event, Tap, Updates, View
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT, Refitter
from inlier_explorer.player.settings import OWN, PINNED, Settings
from inlier_explorer.player.uploads import Loaded, Received, Upload
from inlier_explorer.runs.cache import RUNS
from inlier_explorer.runs.run import Job, Run

Download = Callable[[Outcome], tuple[str, str | bytes]]  # gives a file's name and content


class Page(param.Parameterized):
    """All of an `Explorer` but its display."""

    route: ClassVar[str]
    settings_type: ClassVar[type[Settings]]
    plot_names: ClassVar[Sequence[str]]  # of every plot that any of its scenes has
    upload: ClassVar[Upload | None] = None
    downloads: ClassVar[Mapping[str, Download]] = {}  # by label in the Save menu
    model_of: ClassVar[Any] = None  # a static method from an `Outcome` to its model, if it has one
    refits_model: ClassVar[bool] = False  # if so, `fitted` is filled only while it is watched
    refit: ClassVar[Any] = None  # a static `review.Refit`, if its run yields `Flags`

    controls = param.Boolean(True, constant=True, doc="Whether to show the menus and controls.")
    plots = param.List(None, item_type=str, constant=True, doc="The plots to show; None is all.")
    fitted = param.Parameter(constant=True, doc="The fitted model; None while a run is under way.")

    def __init__(self, **arguments: Any) -> None:
        settings = {name: arguments.pop(name) for name in [*arguments] if name not in self.param}
        for name, value in settings.items():
            self.settings_type.check(name, value)
        super().__init__(**arguments)
        if self.plots is not None and not (self.plots and {*self.plots} <= {*self.plot_names}):
            raise ValueError(f"plots is {self.plots}; choose from {', '.join(self.plot_names)}.")
        self.settings = self.settings_type(**settings)
        self.loaded: Sequence[Loaded] = ()
        self.received = Received(None)
        self._given = settings
        self._own_token = ""
        self._own_values: dict[str, Any] = {}
        self._shows_own = False
        self.verdicts: dict[str, Verdicts] = {}  # by the fingerprint of the data that they are on
        self._refitter = Refitter(type(self).refit)
        self._outcome: Outcome | None = None
        self.settings.on_change(self._on_settings_set)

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
    def tap(outcome: Outcome, tap: Tap, /) -> Mapping[str, Any] | Updates:
        """Answer a click, in a thread: with {"settings": changes}, or with updates to draw."""
        return {}

    @staticmethod
    def detail(outcome: Outcome, view: View, /) -> Updates:
        """Updates that are too large to stream for every frame. Called in a thread."""
        return {}

    @staticmethod
    def compare(present: Outcome, pinned: Outcome, zoom: Sequence[float] | None, /) -> Comparison:
        """For a page with a `Pinned` setting. Called in a thread, and again for each zoom."""
        return Comparison("")

    # The user's data.

    @property
    def own(self) -> Any:
        return self.received.own

    def load(self, loaded: Sequence[Loaded], **settings: Any) -> None:
        """Hold exactly these. The page switches to them if they are enough for a run."""
        self.adopt(loaded, self.combine(loaded), **{**self._given, **settings})

    def combine(self, loaded: Sequence[Loaded]) -> Received:
        """The slow half of `load`, which changes nothing."""
        if self.upload is None or len(loaded) < self.upload.fewest:
            return Received(None)
        return self.receive([each.value for each in loaded])

    def adopt(self, loaded: Sequence[Loaded], received: Received, **settings: Any) -> None:
        is_new = self.own is None or not set(loaded) & set(self.loaded)
        self.loaded, self.received, self._own_token = loaded, received, uuid.uuid4().hex
        if is_new or received.own is None:
            self._own_values = {}
        if received.own is not None:
            clean = self.settings.unspoiled if is_new else {}
            self.settings.param.update({"source": OWN, **clean, **received.settings, **settings})
        elif self.settings.source == OWN:
            self.settings.param.update(self.settings_type().values())

    def _on_settings_set(self, *events: Any) -> None:
        """The user's data gets back the settings that it had, whatever was tried in between."""
        values = self.settings.values()
        came_back = not self._shows_own
        self._shows_own = values.get("source") == OWN and self.own is not None
        if self._shows_own:
            just_set = {event.name for event in events}
            earlier = {n: v for n, v in self._own_values.items() if n not in just_set}
            self._own_values = values
            if came_back and earlier:
                self.settings.param.update(earlier)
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
            if any(self.verdicts.values()):
                outcome.awaited(SUBJECT)
            self.publish(model_of(self.reviewed()))
        return self.fitted

    def publish(self, model: Any) -> None:
        """Set `fitted`."""
        if model is not self.fitted:
            with param.edit_constant(self):
                self.fitted = model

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
        return self._refitter.of(first, self.verdicts, self.is_heavy(first.settings, first.own))

    def judge(self, fingerprint: str, verdicts: Verdicts) -> None:
        """These take the place of all the verdicts on that data."""
        if verdicts != self.verdicts.get(fingerprint, Verdicts()):
            self.verdicts[fingerprint] = verdicts
            self.publish(None)

    def start(self, values: Mapping[str, Any]) -> Outcome:
        """A run of any settings. The caller must give it back with `RUNS.release`."""
        values = _unpinned(values)
        settings = self.settings_type(**values)
        own = self.own if values.get("source") == OWN else None
        job = Job(type(self).run, self.settings_type, values, own, self.is_heavy(settings, own))
        return Outcome(settings, own, RUNS.acquire(self._key(values), job))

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
        return repr((type(self), _unpinned(values), token))

    def __del__(self) -> None:
        if getattr(self, "_outcome", None) is not None:
            self.release()


def _unpinned(values: Mapping[str, Any]) -> dict[str, Any]:
    """A run is the same whatever it is compared with."""
    return {name: value for name, value in values.items() if name != PINNED}
