"""The main flow in a second browser."""

from selenium.webdriver import Keys

from browser.examples import make_orders_csv


def test_table_model_and_image_flows_work_in_firefox(firefox_page, start_server):
    page, server = firefox_page, start_server()
    page.open(server)
    page.choose_file("orders.csv", make_orders_csv())
    page.click("Use shop")
    page.click("Find outliers")
    page.wait_for_text("2 columns left out")
    page.fill_field("top", "20")
    page.click("Download flagged rows")
    assert len(page.read_downloaded_rows("orders-flagged.csv")) == 20

    page.click("1077")
    page.wait_for_text("Cells that deviate", "fee -999")
    page.driver.back()
    page.click("Next")
    page.driver.refresh()
    page.wait_for_text("20 of 300 rows flagged", "21 to 40 of 300")

    page.click("Publish as a model")
    page.click("Publish")
    page.wait_for_text("Drop new rows here")
    page.choose_file("today.csv", make_orders_csv(seed=1))
    page.wait_for_text("of 300 new rows flagged")

    page.click("Jobs")
    page.click("Try sample images")
    page.wait_for_text("Wrong labels 9", "pyramid/021.png")
    page.find_element(".tile").send_keys(Keys.ENTER)
    page.wait_for_text("Represented by")
