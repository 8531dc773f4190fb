//! Replacing the text between two marker lines.

use super::lines::{chomp, newline, room_for, split};

/// A block of text between markers.
#[derive(Debug)]
pub struct Block<'a> {
    /// Text in the line that opens the block.
    pub start: &'a str,
    /// Text in the line that closes it.
    pub end: &'a str,
    /// What goes between them.
    pub content: &'a str,
    /// Whether a line end follows the content. Without one, the closing marker may share its last line.
    pub append_newline: bool,
}

impl Block<'_> {
    /// `text` with the content of each marked block replaced, or `None` if it has no such block.
    pub fn replace(&self, text: &str) -> Result<Option<String>, String> {
        let newline = newline(text);
        let mut out = room_for(text);
        let (mut inside, mut found) = (false, false);
        for line in split(text) {
            if !inside {
                inside = line.contains(self.start);
                out.push_str(line);
            } else if let Some(at) = line.find(self.end) {
                out.push_str(&self.body(chomp(&line[at..]), newline));
                (inside, found) = (false, true);
            } else if line.contains(self.start) {
                // The first block has lost its end. Going on would delete text that isn't ours.
                return Err(
                    "Unterminated marked block. Another marker_start reached before marker_end."
                        .into(),
                );
            }
        }
        if inside {
            return Err("Unterminated marked block. End of file reached before marker_end.".into());
        }
        Ok(found.then_some(out))
    }

    /// `text` with the whole block added before the line with index `at`, or at the end if there is none.
    pub fn insert(&self, text: &str, at: usize) -> String {
        let newline = newline(text);
        let (head, tail) = text.split_at(split(text).take(at).map(str::len).sum());
        let finish = if head.is_empty() || head.ends_with('\n') {
            ""
        } else {
            newline
        };
        [
            head,
            finish,
            self.start,
            newline,
            &self.body(self.end, newline),
            tail,
        ]
        .concat()
    }

    fn body(&self, end: &str, newline: &str) -> String {
        let content = self.content.replace("\r\n", "\n").replace('\n', newline);
        [
            content.as_str(),
            if self.append_newline { newline } else { "" },
            end,
            newline,
        ]
        .concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: Block = Block {
        start: "<<",
        end: ">>",
        content: "x\ny\n",
        append_newline: false,
    };

    #[test]
    fn every_block_is_replaced_with_the_files_line_ends() {
        let text = "a\r\n<< one\r\nold\r\n>> one\r\n<<\r\n>>";
        let expected = "a\r\n<< one\r\nx\r\ny\r\n>> one\r\n<<\r\nx\r\ny\r\n>>\r\n";
        assert_eq!(BLOCK.replace(text).unwrap().unwrap(), expected);
    }

    #[test]
    fn a_block_without_an_end_loses_nothing() {
        assert!(BLOCK.replace("<<\nkeep\n").is_err());
        assert!(BLOCK.replace("<<\nkeep\n<<\nold\n>>\n").is_err());
        assert_eq!(BLOCK.replace("a\n>>\n"), Ok(None));
    }

    #[test]
    fn a_new_block_starts_on_a_line_of_its_own() {
        assert_eq!(BLOCK.insert("a", usize::MAX), "a\n<<\nx\ny\n>>\n");
        assert_eq!(BLOCK.insert("a\nb\n", 1), "a\n<<\nx\ny\n>>\nb\n");
    }
}
