//! Finding a beacon, a returner, an sdb driver or a renderer. Only the host calls these.

use saltern_policy::Function;

use super::{Kind, PythonFile};
use crate::caller::Caller;

impl Caller {
    /// A function of a file of that kind, by a name such as `redis.returner`.
    pub(crate) fn plugin(&self, kind: Kind, name: &str) -> Option<(&Function, &PythonFile)> {
        let (namespace, short) = name.split_once('.')?;
        (self.python_function(kind, namespace, short, |_| true))
            .or_else(|| self.library_function(kind, name))
    }
}
