mercer tune examples/data/iris.train -o iris.model
mercer cross-validate examples/data/iris.train --scale range -C 4

mercer tune examples/data/iris.train -o iris.model --scale range \
    --grid machine=c-svc,crammer-singer --grid kernel=rbf,linear \
    --grid C=2^-5,2^-3,...,2^15 --grid gamma=0.1,1,10

mercer tune examples/data/iris.train -o iris.model --checkpoint search.checkpoint
