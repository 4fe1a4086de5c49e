mercer train examples/data/iris.train -o iris.model --machine lee-lin-wahba --schedule 100,0.2

mercer theory claimed-confidence --rows 1e27 --classes 3 --epsilon 0.1 --c-prime 100 \
    --covering-factor 3 --covering-exponent 0
