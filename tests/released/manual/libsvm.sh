# Any program that loads libsvm.so, here LIBSVM's own
mercer libsvm -- svm-train examples/data/iris.train old.model

# A script that runs svm-train, svm-predict or svm-scale
export PATH="$(pkg-config --variable=prefix mercer)/lib/mercer/bin:$PATH"
svm-predict examples/data/iris.test old.model labels.txt

# A saved model
mercer predict old.model examples/data/iris.test
