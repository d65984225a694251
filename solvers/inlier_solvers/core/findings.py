"""A reason to doubt a fit, as data. Python, the commands and the pages each word its remedy."""

import warnings
from collections.abc import Iterable
from typing import Any, NoReturn, Self

from sklearn.exceptions import ConvergenceWarning


class Finding(str):
    """As a string, it is the warning that Python gives: the statement, then the remedy.

    `code` names the kind of finding, and `values` holds its numbers and names. `statement` says
    what was seen, in words that suit any reader. `remedy` may name the estimator's arguments.
    """

    code: str
    statement: str
    remedy: str
    values: dict[str, Any]

    def __new__(cls, code: str, statement: str, remedy: str = "", **values: Any) -> Self:
        finding = super().__new__(cls, f"{statement} {remedy}".strip())
        vars(finding).update(code=code, statement=statement, remedy=remedy, values=values)
        return finding

    def __getnewargs_ex__(self) -> tuple[tuple[str, str, str], dict[str, Any]]:
        return (self.code, self.statement, self.remedy), self.values


def refuse_setting(name: str, value: Any, wanted: str) -> NoReturn:
    statement = f"{name} is {value!r}; {wanted}."
    raise ValueError(Finding("bad_setting", statement, name=name, value=value, wanted=wanted))


def warn_of(findings: Iterable[Finding], stacklevel: int = 2) -> None:
    for finding in findings:
        category = ConvergenceWarning if finding.code == "not_converged" else UserWarning
        warnings.warn(finding, category, stacklevel=stacklevel + 1)
