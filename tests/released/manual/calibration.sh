mercer train examples/data/iris.train -o iris.model --calibration platt
mercer predict iris.model examples/data/iris.test --output probabilities
