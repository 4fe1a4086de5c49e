mercer tune examples/data/iris.train -o iris.model --json >search.json
mercer plot search search.json -o search.svg

mercer train examples/data/iris-train.csv --label species -o iris.model --calibration platt
mercer plot regions iris.model examples/data/iris-train.csv --features petal_length,petal_width -o regions.svg

mercer train examples/data/iris-train.csv --label species --machine kernel-lda -o lda.model
mercer plot components lda.model examples/data/iris-test.csv -o components.svg

cut -d, -f3 examples/data/iris-train.csv >lengths.csv
mercer train lengths.csv --machine density -o density.model
mercer plot density density.model lengths.csv -o density.svg

mercer plot reliability iris.model examples/data/iris-test.csv -o reliability.svg

mercer plot learning-curve examples/data/iris.train --scale range -C 4 -o curve.svg
