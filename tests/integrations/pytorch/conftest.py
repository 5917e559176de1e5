import pytest
import torch
from helpers import Net, needs_gpu

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def no_warning(recwarn):
    """A fallback, or a sample that was lost, must fail the test that did not ask for it."""
    yield
    assert [str(found.message) for found in recwarn if "exectime:" in str(found.message)] == []


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture
def net(device):
    return Net().eval().to(device)


@pytest.fixture
def image(device):
    return torch.randn(2, 3, 16, 16, device=device)
