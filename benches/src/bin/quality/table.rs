//! Averages, printed as Markdown tables.

/// Means in named rows and columns, which keep the order of their first use.
#[derive(Default)]
pub struct Table {
    rows: Vec<String>,
    columns: Vec<String>,
    /// Row, column and value.
    samples: Vec<(usize, usize, f64)>,
}

impl Table {
    /// Adds a sample between 0 and 1.
    pub fn add_sample(&mut self, row: &str, column: &str, value: impl Into<f64>) {
        self.samples.push((
            find_or_insert_index(&mut self.rows, row),
            find_or_insert_index(&mut self.columns, column),
            value.into(),
        ));
    }

    /// Prints each mean as a percentage with its sample count, under `title`.
    pub fn print_markdown(&self, title: &str) {
        if self.samples.is_empty() {
            return;
        }
        println!(
            "\n{title}\n\n| | {} |\n|{}",
            self.columns.join(" | "),
            " --- |".repeat(self.columns.len() + 1)
        );
        for (row, name) in self.rows.iter().enumerate() {
            let cells: Vec<_> = (0..self.columns.len()).map(|column| self.format_cell(row, column)).collect();
            println!("| {name} | {} |", cells.join(" | "));
        }
    }

    fn format_cell(&self, row: usize, column: usize) -> String {
        let values = self.samples.iter().filter(|sample| (sample.0, sample.1) == (row, column));
        match values.fold((0.0, 0), |(sum, count), sample| (sum + sample.2, count + 1)) {
            (_, 0) => String::new(),
            (sum, count) => format!("{:.1} ({count})", 100.0 * sum / f64::from(count)),
        }
    }
}

fn find_or_insert_index(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    })
}
