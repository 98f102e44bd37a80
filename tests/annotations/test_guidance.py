import numpy as np

from napari_sketchedges.annotations.guidance import most_doubtful, uncertainty
from napari_sketchedges.edges.tokens.montage import token_montage


def test_doubt_peaks_at_the_threshold():
    thin = np.zeros((9, 40), np.float32)
    thin[4, [5, 15, 25, 35]] = 0.05, 0.4, 0.55, 0.95
    assert np.allclose(uncertainty(thin, 0.4)[4, [0, 5, 15, 25, 35]], [0, 0, 1, 0.5, 0], atol=1e-6)


def test_next_place_is_the_largest_cluster_that_is_not_done():
    doubt, done = np.zeros((200, 300), np.float32), np.zeros((200, 300), bool)
    doubt[40:61, 40:61] = doubt[145:156, 245:256] = 1
    assert most_doubtful(doubt, done)[1] == (50, 50)
    done[40:61, 40:61] = True
    assert most_doubtful(doubt, done)[1] == (150, 250)
    assert most_doubtful(doubt, doubt > 0)[0] == 0


def test_montage_shows_each_token_at_full_contrast():
    tokens = np.zeros((5, 4, 4), np.uint8)
    tokens[:4, 1, 2] = 10, 20, 30, 40
    picture = token_montage(tokens)
    assert picture.shape == (2 * 5 + 1, 3 * 5 + 1)
    assert np.count_nonzero(picture == 255) == 4
