"""Runs operators inside a captured CUDA graph."""

import importlib

import numpy as np


def assert_replays(run, expected, draw):
    """Captures `run` on one set of arrays from `draw()`, and replays it on two others."""
    torch = importlib.import_module("torch")
    tensors = [torch.from_numpy(array).cuda() for array in draw()]
    run(*tensors)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run(*tensors)
    for _ in range(2):
        arrays = draw()
        for tensor, array in zip(tensors, arrays, strict=True):
            tensor.copy_(torch.from_numpy(array))
        graph.replay()
        np.testing.assert_array_equal(result.cpu().numpy(), expected(*arrays))
