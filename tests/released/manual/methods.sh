mercer train examples/data/iris-train.csv --label species --machine kernel-pca --components 3 -o pca.model
mercer transform pca.model examples/data/iris-test.csv -o projections.txt
mercer plot components pca.model examples/data/iris-test.csv -o components.svg

mercer train examples/data/iris.train --machine kernel-lda --calibration temperature -o lda.model
mercer predict lda.model examples/data/iris.test --output probabilities -o probabilities.txt
mercer transform lda.model examples/data/iris.test -o projections.txt

mercer train examples/data/iris.train --machine perceptron --epochs 20 -o perceptron.model
mercer predict perceptron.model examples/data/iris.test -o labels.txt

cut -d, -f3,4 examples/data/iris-train.csv >petals.csv
mercer train petals.csv --machine density --scale standard -o density.model
mercer predict density.model petals.csv --output log-densities -o logs.txt
mercer plot density density.model petals.csv -o density.svg
