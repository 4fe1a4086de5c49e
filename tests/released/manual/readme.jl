using Mercer
X, y = [0.0 0 1 1; 0 1 0 1], ["same", "differ", "differ", "same"]
labels, scores = svmpredict(svmtrain(X, y; cost=10.0, gamma=2.0), X)
