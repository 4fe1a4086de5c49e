mercer train examples/data/iris.train -o iris.model
mercer bounds iris.model examples/data/iris.train

mercer theory countable --rows 500 --prior 0.001
mercer theory vc --rows 10000 --training-error 0.02 --vc-dimension 10
mercer theory margin --rows 50000 --training-error 0.03 --radius 2 --margin 0.3
mercer theory support-vectors --rows 200 --support-vectors 30

mercer theory vc-dimension --kernel 'polynomial(degree=4, coef0=1)' --columns 256

grep -v setosa examples/data/iris-train.csv >two.csv
mercer minimize-risk two.csv --label species -o two.model --kernel polynomial --coef0 1 --scale range \
    --grid degree=1,2,...,4

mercer kernel examples/data/iris.test --kernel 'rbf(gamma=0.5)' --distances -o distances.txt
mercer theory radius examples/data/iris.train --kernel 'rbf(gamma=0.5)'
mercer theory covering examples/data/iris.train --kernel linear --centres 64
