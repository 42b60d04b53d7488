"""Run one stage notebook's code in this process, and print its processor seconds and peak memory.

    python one_stage.py STUDY_FILE STAGE

Encoding 300,000 images would take hours, so the encoders' networks give random vectors of the published sizes.
Reading, decoding, batching and caching are the real ones. Networks train for the epochs in the study file.
"""

import contextlib
import io
import json
import resource
import sys
import time

import numpy as np

from cxr_nb.run.stages import STAGES, packaged_notebooks

study_file, stage = sys.argv[1:]
if stage in ("embeddings", "ipcrr"):
    from cxr_nb.encoders import images, texts

    rng, real = np.random.default_rng(0), texts.encode_texts
    images.encode_images = lambda _, files: rng.standard_normal((len(files), 1024), np.float32)
    texts.encode_texts = lambda role, *given: (
        real(role, *given) if role == "fact_encoder" else rng.standard_normal((len(given[-1]), 768), np.float32)
    )

cells = json.loads((packaged_notebooks() / STAGES[stage].notebook).read_text(encoding="utf-8"))["cells"]
start = time.process_time()
with contextlib.redirect_stdout(io.StringIO()):
    for cell in cells:
        if cell["cell_type"] == "code" and "parameters" not in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 2**20)
print(json.dumps({"seconds": time.process_time() - start, "gigabytes": peak}))
