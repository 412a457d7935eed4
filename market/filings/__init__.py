"""Company filings: fetching them from EDGAR, and finding what matters in them."""
