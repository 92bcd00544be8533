import numpy as np
import pytest
from scipy.spatial import KDTree

from starbeat.learning.neighbors import find_neighbors


@pytest.mark.parametrize("count", [1, 7, 300])
def test_neighbors_agree_with_a_tree(count):
    points, queries = np.split(np.random.default_rng(0).normal(size=(340, 8)), [300])
    expected_distances, expected_indices = KDTree(points).query(queries, range(1, count + 1))
    indices, distances = find_neighbors(points, queries, count)
    assert (indices == expected_indices).mean() > 0.999
    assert np.allclose(distances, expected_distances, atol=1e-5)


def test_count_is_limited_to_the_number_of_points():
    indices, distances = find_neighbors(np.eye(2), np.eye(2), 5)
    assert indices.tolist() == [[0, 1], [1, 0]] and not distances[:, 0].any()
    assert find_neighbors(np.zeros((0, 2)), np.eye(2), 5)[0].shape == (2, 0)
