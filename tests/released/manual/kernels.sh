mercer train examples/data/iris.train -o iris.model --kernel polynomial --degree 2 --coef0 1
mercer train examples/data/iris.train -o iris.model --kernel '0.7*rbf(gamma=2) + on_columns(linear, [3, 4])'

mercer kernel examples/data/iris.train --kernel 'sigmoid(gamma=1, coef0=-1)' --check
