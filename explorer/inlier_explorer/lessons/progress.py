"""One student's way through a lesson."""

from collections.abc import Mapping
from copy import copy
from typing import Any
from urllib.parse import urlencode

from inlier_explorer.lessons.format import Lesson

FROM_FILE = "file"  # the name, in a link, of a lesson that the user loaded


class Progress:
    def __init__(self, lesson: Lesson, settings_type: Any, name: str = FROM_FILE) -> None:
        for number, step in enumerate(lesson.steps, start=1):
            try:
                for setting, value in step.settings.items():
                    settings_type.check(setting, value)
            except ValueError as error:
                raise ValueError(f"Step {number} of the lesson: {error}") from None
        self.lesson = lesson
        self._name = name
        self._settings_type = settings_type
        self._index = 0
        self._predictions: dict[int, int] = {}  # by step, the option that was chosen
        self._facts: dict[int, Mapping[str, float]] = {}

    def go_to(self, index: int) -> None:
        self._index = min(max(index, 0), len(self.lesson.steps) - 1)

    def predict(self, option: int) -> None:
        """A step with no options has one answer, "Play"."""
        if option in range(len(self.lesson.steps[self._index].options) or 1):
            self._predictions[self._index] = option

    def link(self) -> str:
        """The lesson, the step and the answers as part of a URL query, counted from 1."""
        answered = range(max(self._predictions, default=-1) + 1)
        answers = ",".join(str(self._predictions.get(index, -1) + 1) for index in answered)
        fields = {"lesson": self._name, "step": self._index + 1, "answers": answers}
        return urlencode({key: value for key, value in fields.items() if value}, safe=",")

    def resume(self, step: str, answers: str) -> None:
        """The inverse of `link`. What is not a number counts as not given."""
        for index, answer in enumerate(answers.split(",")[: len(self.lesson.steps)]):
            self.go_to(index)
            self.predict(_whole_number(answer) - 1)
        self.go_to(_whole_number(step) - 1)

    def settings(self, index: int | None = None) -> dict[str, Any]:
        """Every setting of a step, by default the present one. The rest are at their default."""
        step = self.lesson.steps[self._index if index is None else index]
        return self._settings_type(**step.settings).values()

    def record(self, index: int, facts: Mapping[str, float]) -> None:
        self._facts[index] = facts

    def steps_to_run(self) -> list[int]:
        """The earlier steps whose numbers the present one quotes, and that have not run."""
        quoted = self.lesson.steps[self._index].quoted_steps()
        return [i for i in range(self._index) if i + 1 in quoted and i not in self._facts]

    def answers(self) -> list[str | None]:
        """For each step, the option that was chosen; "" if it has none, and None if unplayed."""
        return [
            (step.options or [""])[self._predictions[index]] if index in self._predictions else None
            for index, step in enumerate(self.lesson.steps)
        ]

    def cards(
        self, settings: Mapping[str, Any], facts: Mapping[str, float] | None
    ) -> list[dict[str, Any]]:
        """`describe` for every step, as if none had been answered."""
        walker = copy(self)
        walker._predictions, cards = {}, []
        for index in range(len(self.lesson.steps)):
            walker.go_to(index)
            cards.append({**walker.describe(settings, facts), "is_open": index == self._index})
        return cards

    def describe(
        self, settings: Mapping[str, Any], facts: Mapping[str, float] | None
    ) -> dict[str, Any]:
        """The lesson's card. `facts` are those of the run on screen, once it has ended."""
        step = self.lesson.steps[self._index]
        card = {
            "title": self.lesson.title,
            "step": self._index,
            "steps": len(self.lesson.steps),
            "predict": step.predict,
            "options": step.options,
            "answer": step.answer,
            "prediction": self._predictions.get(self._index),
            "on_track": settings == self.settings(),
            "link": self.link(),
            "frame": step.frame,
        }
        if facts is None or not card["on_track"]:
            return card
        self.record(self._index, facts)
        if self.steps_to_run():
            return card
        known = dict(facts)
        for index, earlier in self._facts.items():
            known |= {f"step{index + 1}.{name}": value for name, value in earlier.items()}
        try:
            return {**card, "explain": step.explanation(known), "broken": step.broken_claims(known)}
        except ValueError as error:
            return {**card, "explain": str(error), "broken": [], "faulty": True}


def _whole_number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 9 else 0
