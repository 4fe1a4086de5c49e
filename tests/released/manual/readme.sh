mercer tune examples/data/iris-train.csv --label species --calibration platt -o iris.model
mercer predict iris.model examples/data/iris-test.csv --output probabilities --csv -o iris.csv

mercer libsvm -- svm-train examples/data/iris.train libsvm.model
