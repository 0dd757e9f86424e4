"""Stacks of fully connected layers, run on LiteRT.

NumPy would hand products of this size to a pool of threads that spin between frames, which
triples the CPU time of the whole program. LiteRT also multiplies 8-bit weights directly.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from perception.reading import Floats
from perception.tracking.graph import Network, packed


class Layer(NamedTuple):
    """`weights` has a row an output. With `steps`, they are whole numbers of each row's step."""

    weights: Floats
    bias: Floats
    steps: Floats | None = None


class Dense:
    """Layers with a rectifier between each two, for a fixed number of rows. Any thread may call."""

    def __init__(self, layers: Sequence[Layer], rows: int = 1) -> None:
        self._content = _model(layers, rows)
        self._threads = threading.local()

    def __call__(self, inputs: Floats) -> Floats:
        try:
            network: Network = self._threads.network
        except AttributeError:
            network = self._threads.network = Network(self._content)
        network.inputs[0][:] = inputs
        network.run()
        outputs: Floats = network.outputs[0].copy()
        return outputs


def _model(layers: Sequence[Layer], rows: int) -> bytes:
    tensors, buffers, operators = [], [schema.BufferT()], []

    def tensor(shape: Sequence[int], content: np.ndarray | None = None) -> int:
        tensors.append(schema.TensorT(shape=list(shape), type=schema.TensorType.FLOAT32))
        if content is not None:
            tensors[-1].buffer = len(buffers)
            buffers.append(schema.BufferT(data=content.ravel().view(np.uint8)))
        return len(tensors) - 1

    source = tensor((rows, layers[0].weights.shape[1]))
    for index, (weights, bias, steps) in enumerate(layers):
        kernel = tensor(weights.shape, weights.astype(np.float32 if steps is None else np.int8))
        if steps is not None:
            tensors[kernel].type = schema.TensorType.INT8
            tensors[kernel].quantization = schema.QuantizationParametersT(
                scale=steps, zeroPoint=np.zeros(len(steps), np.int64)
            )
        activation = schema.ActivationFunctionType
        options = schema.FullyConnectedOptionsT(
            fusedActivationFunction=activation.RELU if index < len(layers) - 1 else activation.NONE,
            asymmetricQuantizeInputs=True,
        )
        inputs, source = [source, kernel, tensor(bias.shape, bias)], tensor((rows, len(bias)))
        operators.append(
            schema.OperatorT(
                inputs=inputs,
                outputs=[source],
                builtinOptionsType=schema.BuiltinOptions.FullyConnectedOptions,
                builtinOptions=options,
            )
        )
    kind = schema.BuiltinOperator.FULLY_CONNECTED
    code = schema.OperatorCodeT(deprecatedBuiltinCode=kind, builtinCode=kind, version=12)
    graph = schema.SubGraphT(tensors=tensors, inputs=[0], outputs=[source], operators=operators)
    return packed(graph, [code], buffers)
