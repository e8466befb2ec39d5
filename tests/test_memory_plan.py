"""The planner's structures, against a grid with a cell for each moment and byte."""

import numpy as np
import pytest

from sdk_gen.serialise.occupancy import Occupancy, Skyline

BUFFERS, LARGEST = 60, 9


def random_lives(random):
    moments = int(random.integers(1, 70))
    starts = random.integers(0, moments, BUFFERS).tolist()
    return moments, [range(start, min(start + int(random.geometric(0.1)), moments)) for start in starts]


@pytest.mark.parametrize("seed", range(30))
def test_each_buffer_takes_the_lowest_gap_that_is_free_for_its_life(seed):
    random = np.random.default_rng(seed)
    moments, lives = random_lives(random)
    occupancy, grid = Occupancy(lives), np.zeros((moments, BUFFERS * LARGEST), bool)
    for life, size in zip(lives, random.integers(1, LARGEST, BUFFERS).tolist(), strict=True):
        lowest = grid[life].any(axis=0).tobytes().index(bytes(size))
        assert occupancy.take_lowest(size, life) == lowest
        grid[life, lowest : lowest + size] = True


@pytest.mark.parametrize("seed", range(30))
def test_skyline_knows_what_lies_on_top_during_a_life(seed):
    moments, lives = random_lives(np.random.default_rng(seed))
    skyline, tops = Skyline(), np.zeros(moments, int)
    for top, life in enumerate(lives, 1):
        assert skyline.tops(life) == (sorted(set(tops[life]) - {0}) or [0])
        skyline.cover(life, top)
        tops[life] = top
