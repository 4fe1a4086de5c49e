"""A user of LIBSVM's Python wrapper, from Debian or from PyPI."""

from importlib import import_module
from sys import argv

svmutil = import_module(argv[1])


def rows(name):
    with open(name) as file:  # noqa: PTH123
        lines = [line.split() for line in file]
    pairs = [[pair.split(":") for pair in line[1:]] for line in lines]
    return [float(line[0]) for line in lines], [{int(j): float(x) for j, x in row} for row in pairs]


model = svmutil.svm_train(*rows("train"), "-q -e 1e-6 -b 1 -c 2 -w3 2")
svmutil.svm_save_model("model", model)
print(*model.get_labels(), *model.get_sv_indices())
for options in ("-q", "-q -b 1"):
    for which in (model, svmutil.svm_load_model("model")):
        labels, _, values = svmutil.svm_predict(*rows("test"), which, options)
        print(*labels, *(value for row in values for value in row))
model.rho[0] += 100
print(*svmutil.svm_predict(*rows("test"), model, "-q")[0])
svmutil.svm_train(*rows("train"), "-q -e 1e-6 -v 5")
