//! Reports as JUnit XML, which CI systems show as test results.

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};
use warpcheck::{Report, Style, Verdict};

pub fn render(reports: &[Report]) -> Result<String, SerializeError> {
    let mut suite = TestSuite::new("warpcheck");
    suite.add_test_cases(reports.iter().map(test_case));
    let mut document = quick_junit::Report::new("warpcheck");
    document.add_test_suite(suite);
    document.to_string()
}

fn test_case(report: &Report) -> TestCase {
    let mut status = match report.verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    match (report.findings.first(), &report.message) {
        (Some(finding), _) => {
            status.set_type(finding.kind.to_string()).set_message(&finding.message)
        }
        (None, message) => status.set_message(message.as_deref().unwrap_or_default()),
    };
    status.set_description(report.render(Style::Plain));
    let mut case = TestCase::new(format!("{}::{}", report.case, report.device), status);
    case.set_classname(&report.case);
    case
}
