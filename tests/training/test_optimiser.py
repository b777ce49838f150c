import torch

from gapcast.training.optimiser import orthogonalise


def test_orthogonalising_keeps_the_directions_and_evens_out_their_sizes():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(12, 5), full_matrices=False)
    sizes = left.T @ orthogonalise((left @ torch.diag(torch.tensor([30.0, 10, 5, 2, 1])) @ right)[None])[0] @ right.T
    torch.testing.assert_close(sizes, torch.eye(5), atol=0.35, rtol=0)
