# The judge's two local models (392 MB), downloaded once into the Hugging Face cache.
.venv/bin/python -c '
from dreamfold.memory.matching.models.downloads import embedding_model, entailment_model, obtain
from dreamfold.memory.home.settings import Settings

for model in (embedding_model, entailment_model):
    obtain(model(Settings()), print)
'
