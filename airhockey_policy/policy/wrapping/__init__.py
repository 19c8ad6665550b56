"""From a graph that some library has exported to one with our interface. It needs `onnx`."""
