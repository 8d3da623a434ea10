//! Two host-independent checks: [`audit`] inspects an MCP server's tools, and [`leaks`] scans files before
//! publication. Hosts are graded by `memhosts::evidence`.

pub mod audit;
pub mod leaks;
