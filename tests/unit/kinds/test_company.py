import numpy as np
import pytest

from betimes.core.types import Observation
from betimes.features.interaction.company import Company


@pytest.mark.parametrize(("score", "is_alone"), [(0.35, True), (0.7, False)])
def test_someone_alone_gets_company_only_from_a_fair_detection(score, is_alone):
    company, found = Company(), np.array([[0, 0, 50, 150, 0.9], [100, 0, 150, 150, score]])
    for detections in [found[:1]] * 8 + [found] * 3:
        company.update(Observation(0, (320, 240), (), detections=detections))
    assert company.is_alone == is_alone
