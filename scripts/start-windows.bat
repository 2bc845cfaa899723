@echo off
rem Double-click to open Stepglass.
setlocal
set python=py -3
%python% --version >nul 2>nul
if %errorlevel% neq 0 set python=python
%python% --version >nul 2>nul
if %errorlevel% neq 0 (
    echo Install Python 3.11 or later from python.org, and try again.
    pause
    exit /b 1
)
%python% "%~dp0start.py" %*
if %errorlevel% neq 0 pause
