mercer train examples/data/iris-train.csv --label species -o iris.model
mercer predict iris.model examples/data/iris-test.csv
mercer inspect iris.model

mercer kernel examples/data/iris.train --kernel 'rbf(gamma=2) + linear' -o train.gram
mercer kernel examples/data/iris.test --kernel 'rbf(gamma=2) + linear' --against examples/data/iris.train -o test.gram
mercer train train.gram --kernel precomputed -o gram.model
mercer predict gram.model test.gram
