"""Compute what several scores share once, and keep it with the object that it describes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def memoised(function: Function) -> Function:
    """Store results on the first argument, so that they go when it goes. Further arguments must be hashable.

    What depends on a reference alone is thereby shared by all its models.
    """

    @wraps(function)
    def wrapper(owner: Any, *arguments: Any) -> Any:
        key = (function, *arguments)
        try:
            return owner._memo[key]
        except (AttributeError, KeyError):
            pass  # not computed in here, or its errors would be chained to this one
        value = vars(owner).setdefault("_memo", {})[key] = function(owner, *arguments)
        return value

    return cast(Function, wrapper)
