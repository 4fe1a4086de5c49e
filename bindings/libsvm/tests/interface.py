"""LIBSVM's C interface through ctypes, for any library of either layout."""

from ctypes import CDLL, CFUNCTYPE, POINTER, Structure, byref, c_char_p
from ctypes import c_double as real
from ctypes import c_int as whole

import numpy as np

LIBC = CDLL(None)
reals, wholes = POINTER(real), POINTER(whole)


def struct(**fields):
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


Node = struct(index=whole, value=real)
rows = POINTER(POINTER(Node))
Problem = struct(l=whole, y=reals, x=rows)
Parameter = struct(
    **dict.fromkeys(["svm_type", "kernel_type", "degree"], whole),
    **dict.fromkeys(["gamma", "coef0", "cache_size", "eps", "C"], real),
    **{"nr_weight": whole, "weight_label": wholes, "weight": reals, "nu": real, "p": real},
    **{"shrinking": whole, "probability": whole},
)
FLAGS = {"s": "svm_type", "t": "kernel_type", "d": "degree", "g": "gamma", "r": "coef0", "c": "C"}
FLAGS |= {"n": "nu", "p": "p", "b": "probability", "e": "eps", "m": "cache_size", "h": "shrinking"}


def nodes(row):
    return (Node * (len(row) + 1))(*row, (-1, 0))


def problem(labels, given):
    x = (POINTER(Node) * len(given))(*map(nodes, given))
    return Problem(len(given), (real * len(labels))(*labels), x)


def parameter(options):
    """From `svm-train`'s flags."""
    made = Parameter(degree=3, gamma=1, cache_size=100, eps=1e-6, C=1, nu=0.5, p=0.1, shrinking=1)
    words, weights = options.split(), []
    for flag, value in zip(words[::2], words[1::2], strict=True):
        if flag[1] == "w":
            weights.append((int(flag[2:]), float(value)))
        else:
            setattr(made, FLAGS[flag[1]], (int if flag[1] in "stdbh" else float)(value))
    made.nr_weight = len(weights)
    made.weight_label = (whole * len(weights))(*(label for label, _ in weights))
    made.weight = (real * len(weights))(*(weight for _, weight in weights))
    return made


class Library(CDLL):
    def __init__(self, path):
        super().__init__(str(path))
        self.version = whole.in_dll(self, "libsvm_version").value
        model = struct(
            **{"param": Parameter, "nr_class": whole, "l": whole, "SV": rows},
            **{"sv_coef": POINTER(reals), "rho": reals, "probA": reals, "probB": reals},
            **({"prob_density_marks": reals} if self.version >= 330 else {}),
            **{"sv_indices": wholes, "label": wholes, "nSV": wholes, "free_sv": whole},
        )
        self.svm_train.restype = self.svm_load_model.restype = POINTER(model)
        self.svm_predict_values.restype = self.svm_predict_probability.restype = real
        self.svm_predict.restype = self.svm_get_svr_probability.restype = real
        self.svm_check_parameter.restype = c_char_p
        self.printed = []
        self.hook = CFUNCTYPE(None, c_char_p)(lambda text: self.printed.append(text.decode()))
        self.svm_set_print_string_function(self.hook)

    def train(self, given, options):
        return self.svm_train(byref(given), byref(parameter(options)))

    def cross_validate(self, given, options, folds):
        out = (real * given.l)()
        self.svm_cross_validation(byref(given), byref(parameter(options)), folds, out)
        return np.array(out)

    def outputs(self, model, given, function="svm_predict_values"):
        """For each row, the label and then a buffer that started as zeros."""
        table = []
        for row in given:
            out = (real * 3)()
            table.append([getattr(self, function)(model, nodes(row), out), *out])
        return np.array(table)
