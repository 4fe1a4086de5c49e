mercer train examples/data/iris.train -o iris.model --checkpoint fit.checkpoint
