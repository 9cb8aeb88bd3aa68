#!/bin/sh
# Installs the market's peer, `learnware`, in the folder given: about 2.5 GB. Needs micromamba.
# It leaves the versions of its dependencies open, so they are installed first, at versions that work together.
set -eu
folder=${1:?usage: install.sh FOLDER}
micromamba create -y -p "$folder" -c conda-forge python=3.11 pip pytorch-cpu torchvision 'numpy<2'
"$folder/bin/python" -m pip install 'numpy<2' 'pyarrow<21' datasets==3.1.0 transformers==4.46.3 trl==0.11.4 \
    peft==0.13.2 lm_eval==0.4.7 fast_pytorch_kmeans==0.2.0.1 'qpsolvers[clarabel]' \
    docker fire langdetect lightgbm portalocker psutil rapidfuzz rich scikit-learn sentence_transformers==3.2.1 \
    shortuuid sqlalchemy torch-optimizer
"$folder/bin/python" -m pip install --no-deps learnware==0.4.0.post1
