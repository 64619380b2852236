"""What every kind of resource is built from. Knows neither Prefect nor any platform."""
