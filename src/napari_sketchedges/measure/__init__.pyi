from .grains import GrainSize as GrainSize
from .grains import grain_size as grain_size
from .lines import Lines as Lines
from .lines import measure_lines as measure_lines
from .regions import measure_regions as measure_regions
from .walls import Walls as Walls
from .walls import measure_walls as measure_walls
