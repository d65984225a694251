"""A student's answers as a file to hand in. Those of a class can be stacked into one table."""

import re
from typing import Any

from inlier_data.downloads import csv_text
from inlier_explorer.lessons.progress import Progress

LONGEST_NAME = 100


def answers_file(progress: Progress, student: str) -> tuple[str, str]:
    lesson, answers, student = progress.lesson, progress.answers(), student.strip()[:LONGEST_NAME]
    pairs = list(zip(lesson.steps, answers, strict=True))
    columns: dict[str, list[Any]] = {
        "student": [student] * len(pairs),
        "lesson": [lesson.title] * len(pairs),
        "step": list(range(1, len(pairs) + 1)),
        "question": [step.predict for step in lesson.steps],
        "answer": ["(not answered)" if answer is None else answer for answer in answers],
        "right_answer": [step.answer * (answer is not None) for step, answer in pairs],
        "is_right": [str(int(answer == step.answer)) * bool(step.answer) for step, answer in pairs],
    }
    stem = re.sub(r"\W+", "-", f"{lesson.title[:60]} {student} answers".lower()).strip("-")
    return f"{stem}.csv", csv_text(columns)
