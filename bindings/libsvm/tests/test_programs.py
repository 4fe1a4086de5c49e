"""Our three programs beside Debian's."""

import pytest
from support import KERNELS, TYPES, assert_alike, ours, read, theirs, write, write_examples


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("machine", TYPES)
def test_every_type_and_kernel(machine, kernel):
    svm_type = TYPES.index(machine)
    write_examples(svm_type, kernel == "-t 4")
    # Debian's version has no one-class probabilities; the libraries' test compares those.
    probability = f"-b {int(svm_type != 2)}"
    options = f"-q -e 1e-6 {machine} {kernel}"
    for more in ("", probability):
        folds = [side("svm-train", options, more, "-v 5 train").stdout for side in (ours, theirs)]
        # LIBSVM's tolerance and its f32 values can each move a regression's sixth digit by one.
        assert_alike(*folds, within=2.5e-6)
        assert folds[0] == folds[1] or svm_type >= 3
    for trainer in (ours, theirs):
        trainer("svm-train", options, probability, "train", trainer.__name__)
    for more in ("", probability):
        outputs = []
        for model in ("ours", "theirs"):
            said = [
                side("svm-predict", more, "test", model, side.__name__ + ".out").stdout
                for side in (ours, theirs)
            ]
            assert said[0] == said[1] != ""
            assert_alike(read("ours.out"), read("theirs.out"), within=2e-6)
            outputs.append(read("ours.out"))
        assert_alike(*outputs)


def test_defaults_give_the_same_file():
    write_examples()
    models = []
    for side in (ours, theirs):
        side("svm-train", "-eps 1e-7 ./train")
        models.append(read("train.model"))
    assert_alike(*models, within=1e-4)


@pytest.mark.parametrize(
    "command",
    [
        "svm-train",
        "svm-train -z 1 train",
        "svm-train -v 1 train",
        "svm-train -c 0 train",
        "svm-train -s 9 train",
        "svm-train -s 1 -n 1 train",
        "svm-train -q -w7 2 train",
        "svm-train nothing",
        "svm-train bad",
        "svm-train -q train nowhere/model",
        "svm-train one",
        "svm-predict test",
        "svm-predict -b 1 test model out",
        "svm-predict -q test model out",
        "svm-predict nothing model out",
        "svm-predict test nothing out",
        "svm-predict test model nowhere/out",
        "svm-predict bad model out",
        "svm-scale",
        "svm-scale -l 1 -u 0 train",
        "svm-scale -s a -r b train",
        "svm-scale nothing",
        "svm-scale -r nothing train",
    ],
)
def test_exit_codes_and_first_lines(command):
    write_examples()
    write("bad", "1 1:1|x 1:2")
    write("one", "1 1:1|1 1:2")
    theirs("svm-train", "train model")
    results = [side(*command.split(), status=None) for side in (ours, theirs)]
    seen = [(r.returncode, r.stdout.splitlines()[:1], r.stderr.splitlines()[:1]) for r in results]
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "options", ["", "-l 0", "-l -3 -u 1e7", "-y 0 1", "-l 0 -u 0.000030517578125 -y -2 2"]
)
@pytest.mark.parametrize("svm_type", [0, 3])
def test_scaling_is_the_same_byte_for_byte(options, svm_type):
    write_examples(svm_type)
    write("odd", "1 2:5 7:1e-300 9:3|-2.5 1:1e12 2:5 9:4|3 2:5 4:0")
    for source in ("train", "odd"):
        outputs = []
        for side in (ours, theirs):
            runs = [side("svm-scale", options, "-s range", source)]
            runs += [side("svm-scale", "-y 5 6 -r range", name) for name in ("test", "odd")]
            outputs.append([read("range"), *((done.stdout, done.stderr) for done in runs)])
        assert outputs[0] == outputs[1]
