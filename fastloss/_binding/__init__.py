"""The Cython modules between Python and the C core: arrays in, a job, a result out."""
