"""A mistake in kernel code is refused in one line, which says where it is."""

import ctypes
import inspect
import traceback

import numba
import numpy as np
import pytest
from numpy.typing import NDArray

from streamndr.native.compiler import compiled
from streamndr.native.debugging import show
from streamndr.native.memory import Blueprint
from streamndr.native.mistakes import KernelError
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import floats, load, totals


def plain(value):
    return value


@unrolled
def branching(vector):
    return vector if vector > 0 else -vector  # branches_on_a_vector


class Mistaken(Plugin):
    samples: Floats

    def plain_method(self):
        pass

    @compiled
    def scaled(self, value, by=2):
        return value * by

    def calls_a_plain_function(self):
        plain(1)  # calls_a_plain_function

    def calls_a_plain_method(self):
        self.plain_method()  # calls_a_plain_method

    def reads_no_field(self):
        return self.gain  # reads_no_field

    def writes_no_field(self):
        self.gain = 1  # writes_no_field

    def replaces_an_array(self):
        self.samples = self.samples[1:]  # replaces_an_array

    def names_an_argument(self):
        self.scaled(1, by=3)  # names_an_argument

    def names_the_lanes(self):
        load(self.samples, 0, lanes=4)  # names_the_lanes

    def leaves_out_an_argument(self):
        self.scaled(1)  # leaves_out_an_argument

    def adds_the_unlike(self):
        return self + 1  # adds_the_unlike

    def allocates(self):
        self.samples[0] = (self.samples * 2)[0]  # allocates

    def prints(self):  # prints
        print(self.slot)

    def branches_on_a_vector(self):
        branching(floats(1, 4))

    def packs_too_many_totals(self):
        totals_of_three()


@unrolled
def totals_of_three():
    return totals([floats(1, 8)] * 9)  # packs_too_many_totals


MISTAKES = {
    "calls_a_plain_function": "`plain` is called from compiled code, so it needs @compiled",
    "calls_a_plain_method": "plain_method` is called from compiled code, so it needs to be a method with @compiled",
    "reads_no_field": "gain` is used in compiled code, so it needs an annotation",
    "writes_no_field": "gain` is used in compiled code, so it needs an annotation",
    "replaces_an_array": "only to a field that is a number, which `samples` is not",
    "names_an_argument": "Pass `by` to `scaled` by position",
    "names_the_lanes": "Pass `lanes` to `load` by position",
    "leaves_out_an_argument": "`Mistaken.scaled` needs all of its 3 arguments, not 2",
    "adds_the_unlike": "Compiled code has no add(",
    "allocates": "cannot allocate",
    "prints": "Use `show`",
    "branches_on_a_vector": "cannot branch on data",
    "packs_too_many_totals": "9 vectors of 8 lanes",
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_in_one_line(name):
    with pytest.raises(KernelError) as caught:
        type(name, (Mistaken,), {"step": compiled(getattr(Mistaken, name))})()
    lines = inspect.getsource(inspect.getmodule(Mistaken)).splitlines()
    (line,) = (number for number, text in enumerate(lines, 1) if text.endswith(f"  # {name}"))
    (message,) = str(caught.value).splitlines()
    assert message.startswith(f"{__file__}:{line}, in Mistaken.{name}: ")
    assert MISTAKES[name] in message
    assert len("".join(traceback.format_exception(caught.value)).splitlines()) < 25


@pytest.mark.parametrize("annotation", [NDArray[np.complex64], np.ndarray, complex, str, list[float], Struct | None])
def test_a_field_that_has_no_layout_is_refused(annotation):
    odd = type("Odd", (Struct,), {"__annotations__": {"spectrum": annotation}, "spectrum": np.zeros(4, np.complex64)})
    with pytest.raises(KernelError, match=r"`Odd\.spectrum` cannot be"):
        Blueprint(odd())


def test_a_plugin_that_is_defined_twice_is_not_given_the_first_ones_code():
    type("Twice", (Plugin,), {})()
    with pytest.raises(KernelError, match="another plugin has its slot"):
        type("Twice", (Plugin,), {})()


@pytest.mark.posix
def test_show_writes_text_numbers_and_lanes(capfd):
    numba.njit(lambda values: show("100% of", len(values), 7, load(values, 0, 3), values[0] > 0))(
        np.float32([1, 2.5, -3])
    )
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == "100% of 3 7 1 2.5 -3 1\n"
