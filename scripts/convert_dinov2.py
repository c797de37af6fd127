"""Usage: convert_dinov2.py MODEL.safetensors OUTPUT.onnx

Converts the published weights of facebook/dinov2-small to the default embedding network. Its input
is one RGB image with ImageNet's normalization, and its output is the class token. The file must be
identical on every machine, since its checksum identifies the network in stored models.
"""

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

IMAGE_SIZE = 182
PATCH_SIZE, WIDTH, HEAD_COUNT, LAYER_COUNT = 14, 384, 6, 12
MAX_QUANTIZED_WEIGHT = 63  # with 7 bits, AVX2's 16-bit sums of two products cannot saturate


def build_bicubic_matrix(output_size: int, input_size: int) -> np.ndarray:
    """Returns the weights of PyTorch's bicubic interpolation, as used in training."""
    matrix = np.zeros((output_size, input_size))
    for row in range(output_size):
        position = (row + 0.5) * input_size / output_size - 0.5
        for column in range(int(np.floor(position)) - 1, int(np.floor(position)) + 3):
            x = abs(position - column)
            weight = (
                (1.25 * x - 2.25) * x * x + 1 if x <= 1 else -0.75 * (((x - 5) * x + 8) * x - 4)
            )
            matrix[row, min(max(column, 0), input_size - 1)] += weight
    return matrix


class GraphBuilder:
    def __init__(self, weights: dict[str, np.ndarray]):
        self.weights, self.nodes, self.initializers = weights, [], []

    def add_constant(self, value: np.ndarray | list[int]) -> str:
        name = f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add_node(self, operator: str, *inputs: str | np.ndarray | list[int], **attributes) -> str:
        """Returns the name of the output. An input that is not a name becomes a constant."""
        output = f"node{len(self.nodes)}"
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_layer_norm(self, x: str, name: str) -> str:
        return self.add_node(
            "LayerNormalization",
            x,
            self.weights[f"{name}.weight"],
            self.weights[f"{name}.bias"],
            epsilon=1e-6,
        )

    def add_linear(self, x: str, name: str, output_scale: np.ndarray | float = 1.0) -> str:
        """Quantizes the weights with one scale for each output."""
        weight, bias = (
            self.weights[f"{name}.weight"].T * output_scale,
            self.weights[f"{name}.bias"] * output_scale,
        )
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-20) / MAX_QUANTIZED_WEIGHT
        return self.add_node(
            "DynamicQuantizeMatMul",
            x,
            np.rint(weight / scale).astype(np.int8),
            scale,
            "",
            bias,
            domain="com.microsoft",
        )

    def add_tokens(self, image: str) -> str:
        projection, positions = (
            "embeddings.patch_embeddings.projection",
            self.weights["embeddings.position_embeddings"][0],
        )
        trained_size = int(np.sqrt(len(positions) - 1))
        matrix = build_bicubic_matrix(IMAGE_SIZE // PATCH_SIZE, trained_size)
        grid = np.einsum(
            "yi,xj,ijc->yxc",
            matrix,
            matrix,
            positions[1:].reshape(trained_size, trained_size, WIDTH),
        )
        x = self.add_node(
            "Conv",
            image,
            self.weights[f"{projection}.weight"],
            self.weights[f"{projection}.bias"],
            strides=[PATCH_SIZE] * 2,
        )
        x = self.add_node("Transpose", self.add_node("Reshape", x, [WIDTH, -1]))
        x = self.add_node("Add", x, grid.reshape(-1, WIDTH).astype(np.float32))
        return self.add_node(
            "Concat", self.weights["embeddings.cls_token"][0] + positions[:1], x, axis=0
        )

    def add_heads(self, x: str, name: str, axes: list[int], output_scale: float = 1.0) -> str:
        x = self.add_node(
            "Reshape", self.add_linear(x, name, output_scale), [-1, HEAD_COUNT, WIDTH // HEAD_COUNT]
        )
        return self.add_node("Transpose", x, perm=axes)

    def add_layer(self, x: str, index: int) -> str:
        name = f"encoder.layer.{index}"
        queried = normalized = self.add_layer_norm(x, f"{name}.norm1")
        if index == LAYER_COUNT - 1:  # only the class token is output
            x, queried = (self.add_node("Gather", tokens, [0]) for tokens in (x, normalized))
        query = self.add_heads(
            queried, f"{name}.attention.attention.query", [1, 0, 2], (WIDTH // HEAD_COUNT) ** -0.5
        )
        key = self.add_heads(normalized, f"{name}.attention.attention.key", [1, 2, 0])
        value = self.add_heads(normalized, f"{name}.attention.attention.value", [1, 0, 2])
        y = self.add_node(
            "MatMul", self.add_node("Softmax", self.add_node("MatMul", query, key)), value
        )
        y = self.add_node("Reshape", self.add_node("Transpose", y, perm=[1, 0, 2]), [-1, WIDTH])
        x = self.add_node(
            "Add",
            x,
            self.add_linear(
                y, f"{name}.attention.output.dense", self.weights[f"{name}.layer_scale1.lambda1"]
            ),
        )
        y = self.add_node(
            "Gelu", self.add_linear(self.add_layer_norm(x, f"{name}.norm2"), f"{name}.mlp.fc1")
        )
        return self.add_node(
            "Add",
            x,
            self.add_linear(y, f"{name}.mlp.fc2", self.weights[f"{name}.layer_scale2.lambda1"]),
        )

    def build_model(self) -> onnx.ModelProto:
        x = self.add_tokens("image")
        for index in range(LAYER_COUNT):
            x = self.add_layer(x, index)
        image = helper.make_tensor_value_info(
            "image", onnx.TensorProto.FLOAT, [1, 3, IMAGE_SIZE, IMAGE_SIZE]
        )
        embedding = helper.make_tensor_value_info(
            self.add_layer_norm(x, "layernorm"), onnx.TensorProto.FLOAT, [1, WIDTH]
        )
        graph = helper.make_graph(
            self.nodes, "dinov2-small", [image], [embedding], self.initializers
        )
        return helper.make_model(
            graph,
            ir_version=9,
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        )


if __name__ == "__main__":
    onnx.save(GraphBuilder(load_file(sys.argv[1])).build_model(), sys.argv[2])
