"""LiteRT (TensorFlow Lite) models: editing their graphs, building small ones, and running them."""

import copy
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers

from perception.reading import Floats

_DEAD_WEIGHT = 1e-4


class LiteRtGraph:
    """A model file opened for editing. Tensors are named as the file names them."""

    def __init__(self, content: bytes) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(content, 0)
        self._graph = self._model.subgraphs[0]
        self._index = {tensor.name.decode(): i for i, tensor in enumerate(self._graph.tensors)}

    def custom_options(self, output: str) -> dict[str, Any]:
        """The settings of the custom operator that makes a tensor."""
        producer = next(op for op in self._graph.operators if op.outputs[0] == self._index[output])
        return dict(flexbuffers.Loads(bytes(producer.customOptions)))

    def feed_with_bgr(self, name: str, rgb_input: str, kernel: str) -> None:
        """Add an 8-bit BGR input in front of an RGB one in 0..1, so that callers convert nothing.

        `kernel` is the first convolution's, whose input channels are put in reverse.
        """
        weights = self._graph.tensors[self._index[kernel]]
        buffer = self._model.buffers[weights.buffer]
        reversed_channels = buffer.data.view(np.float16).reshape(weights.shape)[..., ::-1]
        buffer.data = reversed_channels.ravel().view(np.uint8)

        tensor = copy.copy(self._graph.tensors[self._index[rgb_input]])
        tensor.name, tensor.type = name.encode(), schema.TensorType.UINT8
        tensor.quantization = schema.QuantizationParametersT(scale=[1 / 255], zeroPoint=[0])
        self._index[name] = len(self._graph.tensors)
        self._graph.tensors.append(tensor)

        operators = self._graph.operators
        dequantize = copy.copy(next(op for op in operators if op.inputs[0] == self._index[kernel]))
        dequantize.inputs, dequantize.outputs = [self._index[name]], [self._index[rgb_input]]
        operators.insert(0, dequantize)

    def prune_dead_channels(self) -> None:
        """Remove the channels of MobileNetV2's inverted residual blocks that nothing reads.

        Weight decay leaves many of them, with next to no weight in the block's last convolution.
        """
        producers = {op.outputs[0]: op for op in self._graph.operators}

        def weights(tensor: int) -> np.ndarray:
            stored = self._graph.tensors[producers[tensor].inputs[0]]
            return np.reshape(self._model.buffers[stored.buffer].data.view("f2"), stored.shape)

        def keep(tensor: int, axis: int, channels: np.ndarray) -> None:
            kept, stored = weights(tensor).take(channels, axis), producers[tensor].inputs[0]
            self._graph.tensors[tensor].shape = self._graph.tensors[stored].shape = kept.shape
            buffer = self._model.buffers[self._graph.tensors[stored].buffer]
            buffer.data = kept.ravel().view(np.uint8)

        for project in self._graph.operators:
            depthwise = producers.get(project.inputs[0])
            if not (
                depthwise and _is_kind(project, "Conv2D") and _is_kind(depthwise, "DepthwiseConv2D")
            ):
                continue
            expand = producers[depthwise.inputs[0]]
            use = np.abs(weights(project.inputs[1])).max(axis=(0, 1, 2))
            alive = np.flatnonzero(use > _DEAD_WEIGHT * use.max())
            keep(project.inputs[1], 3, alive)
            for op, axis in ((expand, 0), (depthwise, 3)):
                keep(op.inputs[1], axis, alive)
                keep(op.inputs[2], 0, alive)
                output = self._graph.tensors[op.outputs[0]]
                output.shape, output.shapeSignature = [*output.shape[:3], len(alive)], None

    def set_constant(self, name: str, values: Sequence[int]) -> None:
        """Replace the contents of an integer tensor, such as the size that a layer resizes to."""
        buffer = self._model.buffers[self._graph.tensors[self._index[name]].buffer]
        buffer.data = np.array(values, np.int32).view(np.uint8)

    def concatenate(self, name: str, parts: Sequence[str]) -> None:
        """Add a tensor that holds others end to end, so that a caller can fetch all at once."""
        flat = []
        for part in parts:
            source = self._index[part]
            size = int(np.prod(self._graph.tensors[source].shape))
            options = schema.ReshapeOptionsT(newShape=[1, size])
            flat.append(self._add("RESHAPE", options, [source], size))
        total = sum(self._graph.tensors[i].shape[1] for i in flat)
        end_to_end = schema.ConcatenationOptionsT(axis=1)
        self._index[name] = self._add("CONCATENATION", end_to_end, flat, total)

    def _add(self, operator: str, options: Any, inputs: list[int], size: int) -> int:
        codes, tensors = self._model.operatorCodes, self._graph.tensors
        codes.append(_operator_code(operator))
        tensors.append(schema.TensorT(shape=[1, size], type=schema.TensorType.FLOAT32))
        self._graph.operators.append(_operator(len(codes) - 1, options, inputs, len(tensors) - 1))
        return len(tensors) - 1

    def subgraph(self, inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
        """A model file with only what leads from some tensors to others."""
        sources = [self._index[name] for name in inputs]
        results = [self._index[name] for name in outputs]
        needed = {*sources, *results}
        operators: list[Any] = []
        for op in reversed(self._graph.operators):
            if op.outputs[0] in needed and op.outputs[0] not in sources:
                operators.insert(0, copy.copy(op))
                needed.update(op.inputs)

        tensor_at = {old: new for new, old in enumerate(sorted(needed))}
        code_at = {old: new for new, old in enumerate({op.opcodeIndex for op in operators})}
        for op in operators:
            op.inputs = [tensor_at[i] for i in op.inputs]
            op.outputs = [tensor_at[i] for i in op.outputs]
            op.opcodeIndex = code_at[op.opcodeIndex]
        tensors = [copy.copy(self._graph.tensors[i]) for i in tensor_at]
        buffers = [schema.BufferT()]
        for tensor in tensors:
            content = self._model.buffers[tensor.buffer]
            tensor.buffer = 0 if content.data is None else len(buffers)
            if tensor.buffer:
                buffers.append(content)

        graph = schema.SubGraphT(
            tensors=tensors,
            inputs=[tensor_at[i] for i in sources],
            outputs=[tensor_at[i] for i in results],
            operators=operators,
        )
        return _serialize(graph, [self._model.operatorCodes[i] for i in code_at], buffers)


def _is_kind(operator: Any, kind: str) -> bool:
    return bool(operator.builtinOptionsType == getattr(schema.BuiltinOptions, f"{kind}Options"))


def _operator_code(operator: str, version: int = 1) -> Any:
    kind = getattr(schema.BuiltinOperator, operator)
    return schema.OperatorCodeT(deprecatedBuiltinCode=kind, builtinCode=kind, version=version)


def _operator(code_index: int, options: Any, inputs: list[int], output: int) -> Any:
    name = type(options).__name__.removesuffix("T") if options else "NONE"
    kind = getattr(schema.BuiltinOptions, name)
    return schema.OperatorT(
        code_index, inputs, [output], builtinOptionsType=kind, builtinOptions=options
    )


def _serialize(graph: Any, codes: list[Any], buffers: list[Any]) -> bytes:
    """A model file of one graph, with its operator codes and its weights' buffers."""
    model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    builder = flatbuffers.Builder(1 << 21)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class LiteRtNetwork:
    """A model running on one thread.

    `inputs` and `outputs` are views of its own memory: fill the first, `run`, and read the second.
    """

    def __init__(self, content: bytes, input_shape: Sequence[int] | None = None) -> None:
        with _banner_hidden():
            interpreter = Interpreter(model_content=content, num_threads=1)
            if input_shape:
                first_input = interpreter.get_input_details()[0]["index"]
                interpreter.resize_tensor_input(first_input, input_shape)
            interpreter.allocate_tensors()
        # Sizes are fixed, so once the model has run its tensors stay where they are.
        interpreter.invoke()
        self.inputs, self.outputs = (
            [_detached_view(interpreter.tensor(tensor["index"])()) for tensor in details]
            for details in (interpreter.get_input_details(), interpreter.get_output_details())
        )
        self.run: Callable[[], None] = interpreter.invoke


def _detached_view(view: np.ndarray) -> np.ndarray:
    """An array over the same memory that LiteRT does not know of.

    LiteRT refuses to run while one of its own views is alive, and they are slow to make.
    """
    memory = (ctypes.c_byte * view.nbytes).from_address(view.ctypes.data)
    return np.ndarray(view.shape, view.dtype, memoryview(memory))


_banner_due = True


@contextmanager
def _banner_hidden() -> Iterator[None]:
    """LiteRT announces its delegate once a process, from C++, and has no setting to stop it."""
    global _banner_due
    if not _banner_due or sys.stderr is None:
        yield
        return
    _banner_due = False
    saved = os.dup(2)
    with open(os.devnull, "wb") as null:  # noqa: PTH123
        os.dup2(null.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class DenseLayer(NamedTuple):
    """`weights` has one row per output. With `scales`, they are int8 values, quantized by row."""

    weights: Floats
    bias: Floats
    scales: Floats | None = None


class DenseNetwork:
    """A multilayer perceptron with ReLU activations, for a fixed batch of `rows`. Thread-safe.

    NumPy would hand products of this size to a pool of threads that spin between frames, which
    triples the CPU time of the whole program. LiteRT also multiplies 8-bit weights directly.
    """

    def __init__(self, layers: Sequence[DenseLayer], rows: int = 1) -> None:
        self._content = _dense_model(layers, rows)
        self._threads = threading.local()

    def __call__(self, inputs: Floats) -> Floats:
        try:
            network: LiteRtNetwork = self._threads.network
        except AttributeError:
            network = self._threads.network = LiteRtNetwork(self._content)
        network.inputs[0][:] = inputs
        network.run()
        outputs: Floats = network.outputs[0].copy()
        return outputs


def _dense_model(layers: Sequence[DenseLayer], rows: int) -> bytes:
    graph = GraphBuilder(rows)
    source = tensor = graph.tensor(layers[0].weights.shape[1])
    for index, layer in enumerate(layers):
        tensor = graph.dense(tensor, layer, relu=index < len(layers) - 1)
    return graph.build([source], [tensor])


class GraphBuilder:
    """Makes a model, one operator at a time. Its tensors are numbers, and all have `rows`."""

    def __init__(self, rows: int = 1) -> None:
        self._rows = rows
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[Any] = []
        self._buffers: list[Any] = [schema.BufferT()]

    def tensor(self, columns: int) -> int:
        """A new one, such as an input."""
        shape = [self._rows, columns]
        self._tensors.append(schema.TensorT(shape=shape, type=schema.TensorType.FLOAT32))
        return len(self._tensors) - 1

    def dense(self, source: int, layer: DenseLayer, *, relu: bool = False) -> int:
        """A fully connected layer."""
        weights, bias, scales = layer
        kernel = self._constant(weights.astype(np.float32 if scales is None else np.int8))
        if scales is not None:
            self._tensors[kernel].type = schema.TensorType.INT8
            self._tensors[kernel].quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=np.zeros(len(scales), np.int64)
            )
        activation = schema.ActivationFunctionType
        options = schema.FullyConnectedOptionsT(
            fusedActivationFunction=activation.RELU if relu else activation.NONE,
            asymmetricQuantizeInputs=True,
        )
        inputs = [source, kernel, self._constant(bias)]
        return self._add("FULLY_CONNECTED", options, inputs, len(bias), version=12)

    def elementwise(
        self, operator: Literal["ADD", "SUB", "MUL", "LOGISTIC", "TANH"], *inputs: int
    ) -> int:
        """One of LiteRT's operators that have no settings."""
        return self._add(operator, None, list(inputs), self._tensors[inputs[0]].shape[1])

    def softmax(self, source: int) -> int:
        """Each row as probabilities."""
        options = schema.SoftmaxOptionsT(beta=1.0)
        return self._add("SOFTMAX", options, [source], self._tensors[source].shape[1])

    def concatenate(self, *parts: int) -> int:
        """The tensors side by side."""
        columns = sum(self._tensors[part].shape[1] for part in parts)
        options = schema.ConcatenationOptionsT(axis=1)
        return self._add("CONCATENATION", options, list(parts), columns)

    def gru(self, source: int, state: int, layers: Sequence[DenseLayer]) -> int:
        """The next state of a gated recurrent unit.

        `layers` are the reset and the update gate's, which take the source and the state side by
        side, and then the candidate's for each of the two.
        """
        both, apply = self.concatenate(source, state), self.elementwise
        reset, update = (apply("LOGISTIC", self.dense(both, layer)) for layer in layers[:2])
        recalled = apply("MUL", reset, self.dense(state, layers[3]))
        candidate = apply("TANH", apply("ADD", self.dense(source, layers[2]), recalled))
        return apply("ADD", candidate, apply("MUL", update, apply("SUB", state, candidate)))

    def build(self, inputs: list[int], outputs: list[int]) -> bytes:
        """The model file."""
        graph = schema.SubGraphT(
            tensors=self._tensors, inputs=inputs, outputs=outputs, operators=self._operators
        )
        return _serialize(graph, self._codes, self._buffers)

    def _constant(self, content: np.ndarray) -> int:
        index = self.tensor(0)
        self._tensors[index].shape = list(content.shape)
        self._tensors[index].buffer = len(self._buffers)
        self._buffers.append(schema.BufferT(data=content.ravel().view(np.uint8)))
        return index

    def _add(
        self, operator: str, options: Any, inputs: list[int], columns: int, version: int = 1
    ) -> int:
        output = self.tensor(columns)
        self._operators.append(_operator(len(self._codes), options, inputs, output))
        self._codes.append(_operator_code(operator, version))
        return output
