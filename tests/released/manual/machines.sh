mercer train examples/data/iris.train -o old.model
cat examples/data/iris.train examples/data/iris.test >all.train
mercer train all.train --start old.model -C 20 -o all.model
