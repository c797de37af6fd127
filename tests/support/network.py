"""A tiny network that embeds images."""

import onnx
import onnx.parser


def write_network(path, grid=4, size=32, delay_steps=0):
    """The embedding is each channel's mean in grid x grid cells. Each delay step is a slow
    operator that does not change it."""
    cell = size // grid
    steps = "".join(f"d{i + 1} = MaxPool<kernel_shape=[31, 31], pads=[15, 15, 15, 15]>(d{i})\n"
                    for i in range(delay_steps))
    onnx.save(onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 20]>
        network (float[N, 3, {size}, {size}] d0) => (float[N, 3, {grid}, {grid}] embedding) {{
            {steps}
            zero = Sub(d{delay_steps}, d{delay_steps})
            image = Add(d0, zero)
            embedding = AveragePool<kernel_shape=[{cell}, {cell}], strides=[{cell}, {cell}]>(image)
        }}"""), path)
    return path
