//! Kernels that are made of the caller's functions.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::Result;
use crate::base::error::ensure;
use crate::base::limits::MAX_COLUMNS;
use crate::kernel::callback::{Callback, Function, Threading, given};
use crate::kernel::definition::{Kernel, Map, Node};
use crate::kernel::strings::StringFamily::Mismatch;
use crate::kernel::strings::StringKernel;

impl Kernel {
    /// A kernel that fills a block: `out[(i, j)] = k(left.row(i), right.row(j))`.
    ///
    /// All three matrices are contiguous and row-major, and the rows are scaled. In prediction,
    /// `right` holds support vectors. An error, such as [`Cancelled`](crate::Error::Cancelled),
    /// ends the call and comes out of it unchanged. A search goes on to its other points, unless it is
    /// cancelled.
    ///
    /// If the kernel's matrix fits the option `cache-mb`, a fit or a whole search asks for each pair once,
    /// but for the few on which it checks the symmetry. Blocks may then have any shape.
    pub fn over_rows(
        threading: Threading,
        fill: impl Fn(ArrayView2<'_, f64>, ArrayView2<'_, f64>, ArrayViewMut2<'_, f64>) -> Result<()>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self::leaf(Node::Callback(Callback::new(Function::Rows(Some(Arc::new(fill))), threading)))
    }

    /// As [`over_rows`](Self::over_rows), for the numbers of [`Data::objects`](crate::Data::objects).
    pub fn over_objects(
        threading: Threading,
        fill: impl Fn(&[usize], &[usize], ArrayViewMut2<'_, f64>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::leaf(Node::Callback(Callback::new(
            Function::Objects(Some(Arc::new(fill))),
            threading,
        )))
    }

    /// A kernel that is given one pair of rows at a time.
    pub fn over_row_pairs(
        threading: Threading,
        value: impl Fn(&[f64], &[f64]) -> Result<f64> + Send + Sync + 'static,
    ) -> Self {
        Self::over_rows(threading, move |left, right, mut out| {
            out.indexed_iter_mut().try_for_each(|((i, j), out)| {
                value(contiguous_row(left, i), contiguous_row(right, j)).map(|k| *out = k)
            })
        })
    }

    /// A kernel that is given one pair of objects' numbers at a time.
    pub fn over_object_pairs(
        threading: Threading,
        value: impl Fn(usize, usize) -> Result<f64> + Send + Sync + 'static,
    ) -> Self {
        Self::over_objects(threading, move |left, right, mut out| {
            out.indexed_iter_mut()
                .try_for_each(|((i, j), out)| value(left[i], right[j]).map(|k| *out = k))
        })
    }

    /// `f(x) f(z)`
    pub fn outer(
        threading: Threading,
        f: impl Fn(&[f64]) -> Result<f64> + Send + Sync + 'static,
    ) -> Self {
        let write = move |x: &[f64], out: &mut [f64]| f(x).map(|value| out[0] = value);
        Self::leaf(Node::Callback(Callback::new(Function::Outer(Some(Arc::new(write))), threading)))
    }

    /// `k(φ(x), φ(z))`, where `map` writes the `width` features φ(x).
    pub fn on_features(
        &self,
        threading: Threading,
        width: usize,
        map: impl Fn(&[f64], &mut [f64]) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        self.on_callback(Callback::new(Function::Features(Some(Arc::new(map))), threading), width)
    }

    pub(super) fn on_callback(&self, callback: Callback, width: usize) -> Result<Self> {
        ensure!(
            (1..=MAX_COLUMNS).contains(&width),
            InvalidOption,
            "a feature map's width is {width} but must be from 1 to {MAX_COLUMNS}"
        );
        Self::new(Node::Mapped(self.clone(), Map::Callback(callback, width)))
    }

    pub(crate) fn has_callbacks(&self) -> bool {
        self.any_callback(|_| true)
    }

    pub(crate) fn lacks_callbacks(&self) -> bool {
        self.any_callback(Callback::is_missing)
    }

    /// Fails as the first call of a missing callback would.
    pub(crate) fn check_callbacks(&self) -> Result<()> {
        if self.lacks_callbacks() { given::<()>(&None).map(drop) } else { Ok(()) }
    }

    pub(crate) fn is_thread_safe(&self) -> bool {
        !self.any_callback(|callback| callback.threading == Threading::CallingThread)
    }

    pub(crate) fn is_over_objects(&self) -> bool {
        self.any_callback(|callback| matches!(callback.function, Function::Objects(_)))
    }

    fn any_callback(&self, test: impl Fn(&Callback) -> bool) -> bool {
        self.contains(&|node| matches!(node, Node::Callback(found) | Node::Mapped(_, Map::Callback(found, _)) if test(found)))
    }

    /// `donor`, with the parameters that it leaves out taken from this kernel, if it then is this
    /// kernel but for its callbacks' functions.
    pub(crate) fn with_callbacks_of(&self, donor: &Self) -> Result<Self> {
        let (mut own, mut alphabets) = (Vec::new(), Vec::new());
        self.rewrite(&mut |node| {
            if let Node::Builtin(_, parameters) = node {
                own.push(*parameters);
            }
            if let Node::Strings(StringKernel { family: Mismatch { alphabet, .. }, .. }) = node {
                alphabets.push(*alphabet);
            }
            Ok(())
        })?;
        let (mut own, mut alphabets) = (own.into_iter(), alphabets.into_iter());
        let completed = donor.rewrite(&mut |node| {
            if let Node::Builtin(_, given) = node {
                let own = own.next().unwrap_or_default();
                given.gamma = given.gamma.or(own.gamma);
                given.degree = given.degree.or(own.degree);
                given.coef0 = given.coef0.or(own.coef0);
            }
            if let Node::Strings(StringKernel { family: Mismatch { alphabet, .. }, .. }) = node {
                *alphabet = alphabet.or(alphabets.next().flatten());
            }
            Ok(())
        })?;
        ensure!(
            completed.to_string() == self.to_string(),
            InvalidOption,
            "the model's kernel is `{self}`, but `{donor}` was given"
        );
        Ok(completed)
    }
}

fn contiguous_row(rows: ArrayView2<'_, f64>, row: usize) -> &[f64] {
    let width = rows.ncols();
    &rows.to_slice().expect("blocks are contiguous")[row * width..][..width]
}
