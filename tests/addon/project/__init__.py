"""An ordinary Scrapy project. Tests copy it to a folder of their own and run it there."""
