# A user of Perl's Algorithm::SVM.
use strict;
use warnings;
use Algorithm::SVM;
use Algorithm::SVM::DataSet;

sub rows {
    open my $file, '<', shift or die $!;
    return map {
        my ($label, @pairs) = split;
        my $row = Algorithm::SVM::DataSet->new(Label => $label);
        $row->attribute(split /:/) for @pairs;
        $row;
    } <$file>;
}

my $svm = Algorithm::SVM->new(Type => 'C-SVC', Kernel => 'radial', Gamma => 0.7, C => 2);
$svm->train(rows('train')) or die 'train';
$svm->save('model') or die 'save';
for my $model ($svm, Algorithm::SVM->new(Model => 'model')) {
    print STDERR join(' ', $model->getNRClass, map { $model->predict($_) } rows('test')), "\n";
}
