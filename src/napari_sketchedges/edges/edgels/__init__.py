"""The second stage (Kokkinos, CVPR 2010, section 2): re-scoring the edgels that survive suppression."""
