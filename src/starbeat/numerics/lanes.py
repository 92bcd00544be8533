"""A Numba type that holds eight doubles and does arithmetic on all of them at once.

Kernels written with it read like scalar code and are vectorised by construction: LLVM maps
the type onto AVX-512, AVX2 or NEON registers. Viewing a float32 array gives 16 single-precision lanes,
which support arithmetic, comparisons and `total`. The functions here exist only inside kernels.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8

type Lanes = Any
"""Eight doubles. Supports ``+ - * /`` with other lanes and with numbers."""

type LaneArray = Any
"""Memory indexed in whole lanes, without bounds checks. ``array + n`` skips ``n`` of them."""

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, scalar: Any, vector: Any) -> None:
        super().__init__(f"Lanes[{scalar}]")
        self.scalar, self.vector = scalar, vector


class _LaneArrayType(types.Type):
    def __init__(self, element: _LanesType) -> None:
        super().__init__(f"LaneArray[{element.scalar}]")
        self.element = element


_DOUBLE_LANES = _LanesType(types.float64, _DOUBLES)
_SINGLE_LANES = _LanesType(types.float32, ir.VectorType(ir.FloatType(), 2 * WIDTH))
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
register_model(_LaneArrayType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, kind.element.vector.as_pointer())
)


def _convert_to_lanes(context: Any, builder: Any, value: Any, kind: Any, target: _LanesType) -> Any:
    """Return ``value`` as lanes of type ``target``; a scalar is copied to every lane."""
    if kind == target:
        return value
    scalar = context.cast(builder, value, kind, target.scalar)
    first = builder.insert_element(target.vector(None), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, target.vector.count)(None))


def _register(function: Any, emit: Callable[..., Any], *, is_operator: bool = False) -> None:
    """Overload ``function`` for lanes. ``emit(builder, *vectors)`` writes its instructions."""

    def infer_type(*kinds: Any) -> Any:
        vectors = {kind for kind in kinds if not isinstance(kind, types.Number)}
        if not vectors:
            return None if is_operator else _DOUBLE_LANES
        return vectors.pop() if vectors in ({_DOUBLE_LANES}, {_SINGLE_LANES}) else None

    def emit_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(
            builder, *(_convert_to_lanes(context, builder, *pair, signature.return_type) for pair in pairs)
        )

    operands = list(inspect.signature(emit).parameters.values())[1:]
    # Numba reads the arguments' names from the typer.
    infer_type.__signature__ = inspect.Signature(operands)  # type: ignore[attr-defined]
    type_callable(function)(lambda _: infer_type)
    if is_operator:
        for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            lower_builtin(function, *kinds)(emit_call)
    else:
        lower_builtin(function, types.VarArg(types.Any))(emit_call)


def _define_operation(emit: Callable[..., Any]) -> Callable[..., Lanes]:
    def raise_outside_kernel(*arguments: Any) -> Lanes:
        raise TypeError(f"{emit.__name__} exists only inside kernels")

    raise_outside_kernel.__name__ = raise_outside_kernel.__qualname__ = emit.__name__
    _register(raise_outside_kernel, emit)
    return raise_outside_kernel


def _define_arithmetic(name: str, instruction: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=("contract", "nsz"))

    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        _register(function, emit, is_operator=True)


for _names in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_arithmetic(*_names)


def _call_llvm_intrinsic(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, vectors)


@_define_operation
def splat(builder: Any, number: Any) -> Any:
    """The same number in every lane."""
    return number


@_define_operation
def exact_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` with one rounding, never reordered."""
    return _call_llvm_intrinsic(builder, "fma", a, b, c)


@_define_operation
def sqrt(builder: Any, x: Any) -> Any:
    return _call_llvm_intrinsic(builder, "sqrt", x)


@_define_operation
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The smaller; ``b`` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_define_operation
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger; ``b`` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_define_operation
def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


ROUNDER = 1.5 * 2.0**52
"""Adding this rounds a double to a whole number, which is left in the sum's lowest bits."""


@_define_operation
def power_of_two(builder: Any, rounded: Any) -> Any:
    """``2 ** n`` from ``n + ROUNDER``."""
    biased = builder.add(builder.bitcast(rounded, _BITS), _BITS(1023))
    return builder.bitcast(builder.shl(biased, _BITS(52)), _DOUBLES)


@_define_operation
def negate_if_odd(builder: Any, x: Any, rounded: Any) -> Any:
    """``x * (-1) ** n`` from ``n + ROUNDER``."""
    sign = builder.shl(builder.bitcast(rounded, _BITS), _BITS(63))
    return builder.bitcast(builder.xor(builder.bitcast(x, _BITS), sign), _DOUBLES)


@_define_operation
def mantissa(builder: Any, x: Any) -> Any:
    """``x`` scaled by a power of two into [1, 2)."""
    fraction = builder.and_(builder.bitcast(x, _BITS), _BITS(2**52 - 1))
    return builder.bitcast(builder.or_(fraction, _BITS(1023 << 52)), _DOUBLES)


@_define_operation
def exponent(builder: Any, x: Any) -> Any:
    """``floor(log2(x))`` of a positive ``x``."""
    biased = builder.lshr(builder.bitcast(x, _BITS), _BITS(52))
    shifted = builder.bitcast(builder.or_(biased, _BITS((1023 + 52) << 52)), _DOUBLES)
    return builder.fsub(shifted, _DOUBLES(2.0**52 + 1023))


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum over the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = [builder.extract_element(values[0], _INDEX(lane)) for lane in range(x.vector.count)]
        while len(terms) > 1:
            half = len(terms) // 2
            terms = [builder.fadd(a, b) for a, b in zip(terms[:half], terms[half:], strict=True)]
        return context.cast(builder, terms[0], x.scalar, types.float64)

    return types.float64(x), emit


@intrinsic(prefer_literal=True)
def on_stack(_: Any, size: Any) -> Any:
    """Uninitialised lanes, of a size known when compiling. They can live in registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.ArrayType(_DOUBLES, size.literal_value))
        return builder.bitcast(memory, _DOUBLES.as_pointer())

    return _LaneArrayType(_DOUBLE_LANES)(size), emit


@intrinsic
def as_lanes(_: Any, source: Any) -> Any:
    """View a pointer or a contiguous array as lanes.

    The view does not keep an array alive: take it only of a function's arguments.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_array = isinstance(source, types.Array)
        pointer = context.make_array(source)(context, builder, values[0]).data if is_array else values[0]
        return builder.bitcast(pointer, element.vector.as_pointer())

    element = _SINGLE_LANES if source.dtype == types.float32 else _DOUBLE_LANES
    return _LaneArrayType(element)(source), emit


@intrinsic
def store_lanes(_: Any, array: Any, index: Any, x: Any) -> Any:
    """Write ``x`` to a contiguous ``array`` from element ``index`` on, converted to the array's dtype."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(array.dtype), x.vector.count)
        convert = builder.fpext if array.dtype == types.float64 else builder.fptrunc
        converted = values[2] if vector == x.vector else convert(values[2], vector)
        start = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        builder.store(converted, builder.bitcast(start, vector.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(array, types.int64, x), emit


@intrinsic
def optimize_for_size(_: Any) -> Any:
    """Stop LLVM from unrolling and vectorising the calling function's loops.

    For loops of a few iterations, that makes both the compilation and the code faster.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.none(), emit


def _is_indexing(array: Any, index: Any) -> bool:
    return isinstance(array, _LaneArrayType) and isinstance(index, types.Integer)


type_callable(operator.getitem)(
    lambda _: lambda array, index: array.element if _is_indexing(array, index) else None
)
type_callable(operator.add)(lambda _: lambda array, index: array if _is_indexing(array, index) else None)
type_callable(operator.setitem)(
    lambda _: lambda array, index, value: types.none if _is_indexing(array, index) else None
)


@lower_builtin(operator.add, _LaneArrayType, types.Integer)
def _skip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(values[0], [values[1]], inbounds=True)


@lower_builtin(operator.getitem, _LaneArrayType, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_skip(context, builder, signature, values), align=4)


@lower_builtin(operator.setitem, _LaneArrayType, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = _convert_to_lanes(context, builder, values[2], signature.args[2], signature.args[0].element)
    builder.store(value, _skip(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@intrinsic
def call_address(_: Any, address: Any, arguments: Any) -> Any:
    """Call the compiled C function at ``address``; arrays in ``arguments`` are passed as pointers.

    This lets one cached caller run kernels that are compiled later, for the shapes that turn up.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True)
        ]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
        builder.call(builder.inttoptr(values[0], function.as_pointer()), passed)
        return context.get_dummy_value()

    return types.none(address, arguments), emit
